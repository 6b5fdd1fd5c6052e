// Prints the conf keys of the Spark whose jars are on the class path. spark-keys.ts runs it.
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.ConfigEntry$;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

public class SparkKeys {
  public static void main(String[] args) throws Exception {
    for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
      if (!new File(path).getName().startsWith("spark-")) continue;
      try (JarFile jar = new JarFile(path)) {
        for (JarEntry entry : Collections.list(jar.entries())) {
          if (!entry.getName().matches("org/apache/spark/.*\\.class")) continue;
          List<String> texts = constants(jar.getInputStream(entry));
          // Some keys are read by their text, and have no ConfigEntry.
          texts.stream().filter(text -> text.startsWith("spark.")).forEach(System.out::println);
          boolean declares = texts.contains("org/apache/spark/internal/config/ConfigBuilder");
          if (declares && entry.getName().endsWith("$.class")) {
            Class.forName(entry.getName().replace(".class", "").replace('/', '.'));
          }
        }
      }
    }
    // Others are put together from parts, and are whole only once their class has loaded.
    for (ConfigEntry<?> entry : ConfigEntry$.MODULE$.knownConfigs().values()) {
      System.out.println(entry.key());
    }
    // Each module of the network has its own set, such as spark.shuffle.io.maxRetries.
    for (String module : List.of("shuffle", "rpc", "files")) {
      TransportConf conf = new TransportConf(module, MapConfigProvider.EMPTY);
      for (Field field : TransportConf.class.getDeclaredFields()) {
        field.setAccessible(true);
        if (field.get(conf) instanceof String key) System.out.println(key);
      }
    }
    System.exit(0);
  }

  /** The texts in a class file's constant pool: section 4.4 of the JVM's specification. */
  static List<String> constants(InputStream bytes) throws IOException {
    DataInputStream in = new DataInputStream(new BufferedInputStream(bytes));
    List<String> texts = new ArrayList<>();
    in.skipNBytes(8);
    for (int left = in.readUnsignedShort() - 1; left > 0; left--) {
      switch (in.readByte()) {
        case 1 -> texts.add(in.readUTF());
        case 7, 8, 16, 19, 20 -> in.skipNBytes(2);
        case 15 -> in.skipNBytes(3);
        case 5, 6 -> {
          in.skipNBytes(8);
          left--;
        }
        default -> in.skipNBytes(4);
      }
    }
    return texts;
  }
}
