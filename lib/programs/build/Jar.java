import java.io.*;
import java.nio.file.Files;
import java.util.jar.*;

/** Jar JAR FOLDER: packs a folder of classes, since an image with only a JRE has no jar tool. */
public class Jar {
  public static void main(String[] args) throws IOException {
    File file = new File(args[0]).getAbsoluteFile();
    file.getParentFile().mkdirs();
    JarOutputStream jar = new JarOutputStream(new FileOutputStream(file));
    add(jar, new File(args[1]), "");
    jar.close();
  }

  static void add(JarOutputStream jar, File folder, String path) throws IOException {
    for (File file : folder.listFiles()) {
      if (file.isDirectory()) {
        add(jar, file, path + file.getName() + "/");
      } else {
        jar.putNextEntry(new JarEntry(path + file.getName()));
        Files.copy(file.toPath(), (OutputStream) jar);
      }
    }
  }
}
