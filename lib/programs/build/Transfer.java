import java.io.*;
import java.math.BigInteger;
import java.net.*;
import java.nio.file.*;
import java.security.*;
import java.util.Arrays;
import java.util.zip.*;
import org.apache.commons.compress.archivers.tar.*;

/**
 * Carries a build's inputs into its pod, and its layers out, through a port-forward. An image may
 * have neither Python nor GNU tar, but it has Java, Janino and commons-compress.
 */
public class Transfer {
  static final String PREFIX = "spark-on-k8s: ";
  static final int PIECE = 1048576;
  /** The pod ends by itself if the command that started it has gone. */
  static final int PATIENCE_MS = 300000;
  static final int STALL_MS = 60000;

  public static void main(String[] args) throws Exception {
    ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
    server.setSoTimeout(PATIENCE_MS);
    if (args[0].equals("receive")) receive(server, Long.parseLong(args[1]), args[2]);
    else offer(server, args[1], args[2]);
  }

  /** Unpacks the inputs in the working directory. A broken upload starts again from its start. */
  static void receive(ServerSocket server, long size, String sha256) throws Exception {
    File file = new File("inputs.tar");
    System.out.println(PREFIX + "send " + server.getLocalPort());
    while (!sha256.equals(receiveOnce(server.accept(), file, size))) continue;
    TarArchiveInputStream tar = new TarArchiveInputStream(new FileInputStream(file), "UTF-8");
    for (TarArchiveEntry entry = null; (entry = tar.getNextTarEntry()) != null;) {
      File target = new File(entry.getName()).getAbsoluteFile();
      target.getParentFile().mkdirs();
      Files.copy((InputStream) tar, target.toPath(), new CopyOption[0]);
    }
    file.delete();
  }

  /** Answers each piece with one byte, and returns the hash of all that arrived. */
  static String receiveOnce(Socket socket, File file, long size) throws Exception {
    DigestOutputStream out = hashing(new FileOutputStream(file));
    byte[] piece = new byte[PIECE];
    socket.setSoTimeout(STALL_MS);
    try {
      DataInputStream in = new DataInputStream(socket.getInputStream());
      for (long left = size; left > 0; left -= PIECE) {
        int length = (int) Math.min(left, (long) PIECE);
        in.readFully(piece, 0, length);
        out.write(piece, 0, length);
        socket.getOutputStream().write(1);
      }
    } catch (IOException broken) {
      if (file.getUsableSpace() < PIECE) throw broken;
    }
    socket.close();
    out.close();
    return hex(out);
  }

  /** Packs KIND/root as the image's root, together with a folder that is already in its place. */
  static void offer(ServerSocket server, String kind, String inPlace) throws Exception {
    File file = new File(kind + ".tar.gz");
    DigestOutputStream packed = hashing(new BufferedOutputStream(new FileOutputStream(file)));
    // Jars are compressed already.
    int level = kind.equals("packages") ? Deflater.NO_COMPRESSION : Deflater.BEST_SPEED;
    DigestOutputStream plain = hashing(new Gzip(packed, level));
    TarArchiveOutputStream tar = new TarArchiveOutputStream(plain, "UTF-8");
    tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
    tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
    tar.setAddPaxHeadersForNonAsciiNames(true);
    addChildren(tar, new File(kind, "root"), "");
    if (!inPlace.isEmpty()) add(tar, new File(inPlace), inPlace.substring(1));
    tar.close();
    System.out.println(PREFIX + "layer " + kind + " " + server.getLocalPort() + " " + file.length()
        + " " + hex(packed) + " " + hex(plain));
    while (!serve(server.accept(), new RandomAccessFile(file, "r"))) continue;
    file.delete();
  }

  static void addChildren(TarArchiveOutputStream tar, File folder, String path) throws Exception {
    String[] names = folder.list();
    Arrays.sort((Object[]) names);
    for (String name : names) add(tar, new File(folder, name), path + name);
  }

  static void add(TarArchiveOutputStream tar, File file, String path) throws Exception {
    if (Files.isSymbolicLink(file.toPath())) {
      TarArchiveEntry link = new TarArchiveEntry(path, TarConstants.LF_SYMLINK);
      link.setLinkName(Files.readSymbolicLink(file.toPath()).toString());
      tar.putArchiveEntry(link);
      tar.closeArchiveEntry();
    } else if (file.isDirectory()) {
      File inImage = new File("/" + path);
      // An entry for one of the image's own folders would change its owner, or replace a link.
      if (inImage.equals(file) || !inImage.exists()) {
        tar.putArchiveEntry(new TarArchiveEntry(path + "/"));
        tar.closeArchiveEntry();
      }
      addChildren(tar, file, path + "/");
    } else {
      TarArchiveEntry entry = new TarArchiveEntry(path);
      entry.setMode(file.canExecute() ? 0755 : 0644);
      entry.setSize(file.length());
      // Python's bytecode is valid only while its source keeps this time.
      entry.setModTime(file.lastModified() / 1000 * 1000);
      tar.putArchiveEntry(entry);
      Files.copy(file.toPath(), (OutputStream) tar);
      tar.closeArchiveEntry();
    }
  }

  /** Answers each offset with a piece. Returns true once the client has asked for the end. */
  static boolean serve(Socket socket, RandomAccessFile file) throws Exception {
    socket.setSoTimeout(STALL_MS);
    byte[] piece = new byte[PIECE];
    try {
      BufferedReader requests = new BufferedReader(new InputStreamReader(socket.getInputStream()));
      for (String line = null; (line = requests.readLine()) != null;) {
        long offset = Long.parseLong(line);
        int length = (int) Math.min(file.length() - offset, (long) PIECE);
        file.seek(offset);
        file.readFully(piece, 0, length);
        socket.getOutputStream().write(piece, 0, Math.max(length, 1));
        if (length == 0) return true;
      }
    } catch (IOException broken) {
      // The client connects again, and goes on from where it was.
    } finally {
      file.close();
      socket.close();
    }
    return false;
  }

  static DigestOutputStream hashing(OutputStream out) throws Exception {
    return new DigestOutputStream(out, MessageDigest.getInstance("SHA-256"));
  }

  static String hex(DigestOutputStream out) {
    return String.format(
        "%064x", new Object[] {new BigInteger(1, out.getMessageDigest().digest())});
  }

  static class Gzip extends GZIPOutputStream {
    Gzip(OutputStream out, int level) throws IOException {
      super(out, 65536);
      def.setLevel(level);
    }
  }
}
