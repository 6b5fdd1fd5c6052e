package sparkonk8s;

import java.io.*;
import java.net.URI;
import java.nio.file.*;
import java.nio.file.attribute.FileAttribute;
import java.util.*;
import org.apache.spark.*;
import org.apache.spark.api.plugin.*;
import org.apache.spark.util.Utils;

/**
 * Puts the files of a built image where SparkFiles.get looks for them, on the driver and on each
 * executor. Spark does that only for files that the driver sends.
 *
 * Janino compiles this file, so it has no generics and no lambdas.
 */
public class JobFiles implements SparkPlugin, DriverPlugin, ExecutorPlugin {
  static final String DIRECTORY = "/opt/spark/job-files/";

  public DriverPlugin driverPlugin() {
    return this;
  }

  public ExecutorPlugin executorPlugin() {
    return this;
  }

  public Map init(SparkContext spark, PluginContext context) {
    place(context.conf());
    return new HashMap();
  }

  public void init(PluginContext context, Map extraConf) {
    place(context.conf());
  }

  public void shutdown() {}

  /** Whatever is already there stays, so a second call in one JVM does nothing. */
  static void place(SparkConf conf) {
    File root = new File(SparkFiles.getRootDirectory());
    for (String text : conf.get("spark.archives", "").split(",")) {
      if (!text.startsWith("local:") || !text.contains(DIRECTORY)) continue;
      URI uri = URI.create(text);
      File source = new File(uri.getPath());
      File target =
          new File(root, uri.getFragment() != null ? uri.getFragment() : source.getName());
      if (!target.exists()) Utils.unpack(source, target);
    }
    for (File source : new File(DIRECTORY).listFiles()) {
      File link = new File(root, source.getName());
      if (link.exists() || source.getName().startsWith("spark_on_k8s_")) continue;
      try {
        Files.createSymbolicLink(link.toPath(), source.toPath(), new FileAttribute[0]);
      } catch (IOException error) {
        System.err.println("SparkFiles.get will not find " + source + ": " + error);
      }
    }
  }
}
