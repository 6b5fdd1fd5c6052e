import java.io.*;
import java.net.*;
import java.util.*;
import java.util.jar.*;
import java.util.zip.*;
import org.apache.spark.deploy.SparkSubmit;

/** Resolves Maven packages with the image's own spark-submit, and lays out their layer. */
public class Packages extends Authenticator {
  static final String FOLDER = "/opt/spark/job-jars";
  static final File ROOT = new File("packages/root" + FOLDER);
  static final File IVY = new File("ivy").getAbsoluteFile();
  final Set asked = new HashSet();

  /** The arguments are spark-submit's options. */
  public static void main(String[] options) {
    Authenticator.setDefault(new Packages());
    List all = new ArrayList(Arrays.asList((Object[]) options));
    all.addAll(Arrays.asList(new Object[] {"--master", "local", "--conf", "spark.jars.ivy=" + IVY,
        "--class", "Packages$Collect", "spark-internal"}));
    SparkSubmit.main((String[]) all.toArray(new String[0]));
  }

  /** The login goes only to the mirror or, if there is none, to the job's own repositories. */
  protected PasswordAuthentication getPasswordAuthentication() {
    if (getRequestingURL() == null) return null;
    // Ivy reports a refusal only as a package that was not found.
    if (!asked.add(getRequestingURL().toString())) {
      System.out.println("Error: the repository refused the login of MAVEN_USERNAME");
      return null;
    }
    String password = System.getenv("MAVEN_PASSWORD");
    String user = System.getenv("MAVEN_USERNAME");
    for (String repository : System.getenv("MAVEN_LOGIN_URLS").split(",")) {
      URI allowed = URI.create(repository);
      if (user != null && password != null
          && getRequestingURL().getAuthority().equals(allowed.getRawAuthority())
          && getRequestingURL().getProtocol().equals(allowed.getScheme())) {
        return new PasswordAuthentication(user, password.toCharArray());
      }
    }
    System.out.println(
        "Error: a repository asks for a login; give MAVEN_USERNAME and MAVEN_PASSWORD");
    return null;
  }

  /** The application that spark-submit starts once it has the jars. */
  public static class Collect {
    /**
     * A plan cannot know the jars' names. It lists only packages.jar, whose manifest brings the
     * others into the same class loader, in the order that spark-submit gave them.
     */
    public static void main(String[] args) throws Exception {
      ROOT.mkdirs();
      StringBuilder classPath = new StringBuilder();
      PrintWriter withPython = new PrintWriter("packages/python-jars", "UTF-8");
      for (String uri : System.getProperty("spark.jars", "").split(",")) {
        if (!uri.startsWith("file:")) continue;
        File jar = new File(URI.create(uri));
        if (!jar.toPath().startsWith(IVY.toPath())) continue;
        File inImage = new File(FOLDER, jar.getName());
        classPath.append(inImage.toURI()).append(' ');
        if (holdsPython(jar)) withPython.println(inImage);
        if (!jar.renameTo(new File(ROOT, jar.getName())))
          throw new IOException("Cannot move " + jar);
      }
      withPython.close();
      Manifest manifest = new Manifest();
      manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
      manifest.getMainAttributes().putValue("Class-Path", classPath.toString().trim());
      new JarOutputStream(new FileOutputStream(new File(ROOT, "packages.jar")), manifest).close();
    }

    static boolean holdsPython(File jar) throws IOException {
      Enumeration entries = new ZipFile(jar).entries();
      while (entries.hasMoreElements()) {
        if (((ZipEntry) entries.nextElement()).getName().endsWith(".py")) return true;
      }
      return false;
    }
  }
}
