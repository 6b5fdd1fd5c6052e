import java.io.*;
import java.util.*;
import java.util.zip.*;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.deploy.PythonRunner;
import org.apache.spark.sql.SparkSession;

/** Does what most jobs do, so that the JVM lists the classes that are worth archiving. */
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
  static final String[] CLUSTER_CLASSES = {
      "org/apache/spark/scheduler/cluster/",
      "org/apache/spark/deploy/k8s/",
  };

  /** The argument is a PySpark script to run first, or empty if the image has no Python. */
  public static void main(String[] args) throws Exception {
    // The pod's user may have no name, as on OpenShift.
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("spark"));
    if (!args[0].isEmpty()) PythonRunner.main(new String[] {args[0], ""});
    SparkSession spark = SparkSession.builder().getOrCreate();
    for (String statement : STATEMENTS) spark.sql(statement).collectAsList();
    spark.stop();
    readJars();
    System.exit(0);
  }

  /** Lists the cluster's classes, and the names at the top of the jars for start-java.sh. */
  static void readJars() throws IOException {
    PrintWriter classes = new PrintWriter("cluster.classes", "UTF-8");
    Set names = new TreeSet();
    for (File jar : new File(System.getenv("SPARK_HOME"), "jars").listFiles()) {
      if (!jar.getName().endsWith(".jar")) continue;
      for (Enumeration entries = new ZipFile(jar).entries(); entries.hasMoreElements();) {
        String name = ((ZipEntry) entries.nextElement()).getName();
        names.add(name.replaceFirst("/.*", ""));
        for (String prefix : CLUSTER_CLASSES) {
          if (name.startsWith(prefix)) classes.println(name.replaceFirst("\\.class$", ""));
        }
      }
    }
    classes.close();
    names.remove("META-INF");
    PrintWriter top = new PrintWriter("top-names", "UTF-8");
    top.println("/" + String.join("/", (Iterable) names) + "/");
    top.close();
  }
}
