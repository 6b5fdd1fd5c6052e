import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.Serialization;
import java.io.*;
import java.util.*;
import java.util.regex.Pattern;
import java.util.zip.*;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.*;
import org.apache.spark.deploy.PythonRunner;
import org.apache.spark.sql.SparkSession;

/** Does what most jobs do, so that the JVM loads the classes that are worth archiving. */
public class Training {
  static final String[] STATEMENTS = {
      "CREATE TABLE orders USING parquet PARTITIONED BY (day) AS SELECT id, id % 7 AS customer, "
          + "CAST(id AS DECIMAL(10, 2)) AS amount, concat('n', id) AS note, "
          + "date_add(DATE '2020-01-01', CAST(id % 2 AS INT)) AS day FROM range(1000)",
      "CREATE TABLE customers USING csv AS SELECT id, upper(CAST(id AS STRING)) AS name FROM range(7)",
      "CREATE TABLE notes USING json AS SELECT DISTINCT note FROM orders WHERE note LIKE 'n1%'",
      "SELECT name, sum(amount), count(DISTINCT day), avg(o.id) FROM orders o JOIN customers c "
          + "ON o.customer = c.id GROUP BY name ORDER BY name",
      "SELECT /*+ MERGE(notes) */ rank() OVER (PARTITION BY day ORDER BY id) FROM orders "
          + "LEFT JOIN notes USING (note) LIMIT 5",
  };

  /** A pod that is alone cannot exercise these, but every driver or executor loads them. */
  static final String CLUSTER_CLASS = "(org/apache/spark/(scheduler/cluster|deploy/k8s|executor|"
      + "rpc|network/(sasl|crypto|client|server|netty|protocol))/.*"
      + "|io/fabric8/kubernetes/api/model/\\w*(Pod|Container|Volume|Meta|Env|ConfigMap)[^/]*)\\.class";

  /** The argument is a PySpark script to run first, or empty if the image has no Python. */
  public static void main(String[] args) throws Exception {
    // The pod's user may have no name, as on OpenShift.
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("spark"));
    if (!args[0].isEmpty()) PythonRunner.main(new String[] {args[0], ""});
    SparkSession spark = SparkSession.builder().getOrCreate();
    for (String statement : STATEMENTS) spark.sql(statement).collectAsList();
    spark.stop();
    useKubernetes();
    readJars();
    System.exit(0);
  }

  /** Starts a driver against a port of this pod where nothing listens, as far as that goes. */
  static void useKubernetes() {
    Serialization.asJson(Serialization.unmarshal("kind: Pod\nspec: {containers: [{}]}", Pod.class));
    SparkConf conf = new SparkConf()
                         .setMaster("k8s://https://127.0.0.1:1")
                         .set("spark.kubernetes.container.image", "none");
    System.setProperty("kubernetes.request.retry.backoffLimit", "0");
    try {
      new SparkContext(conf).stop();
    } catch (Exception refused) {
      // The classes up to the first request have been loaded.
    }
  }

  /** Loads the cluster's classes, and lists the names at the top of the jars for start-java.sh. */
  static void readJars() throws IOException {
    Pattern wanted = Pattern.compile(CLUSTER_CLASS);
    Set names = new TreeSet();
    for (File jar : new File(System.getenv("SPARK_HOME"), "jars").listFiles()) {
      if (!jar.getName().endsWith(".jar")) continue;
      for (Enumeration entries = new ZipFile(jar).entries(); entries.hasMoreElements();) {
        String name = ((ZipEntry) entries.nextElement()).getName();
        names.add(name.split("/", 2)[0]);
        if (wanted.matcher(name).matches()) load(name.substring(0, name.lastIndexOf('.')));
      }
    }
    names.remove("META-INF");
    PrintWriter top = new PrintWriter("top-names", "UTF-8");
    top.println("/" + String.join("/", (Iterable) names) + "/");
    top.close();
  }

  static void load(String path) {
    try {
      Class.forName(path.replace('/', '.'), false, ClassLoader.getSystemClassLoader());
    } catch (Throwable needsAnotherJar) {
      // A run cannot load it either.
    }
  }
}
