package dev.berth.app;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.Reader;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Properties;
import org.apache.kafka.common.Uuid;

/** The folder with the broker's log and the ledger's state, locked for as long as the process lives. */
public final class DataFolder implements AutoCloseable {
    private static final String FORMAT = "1";
    private static final String DESCRIPTION = "berth.properties";

    private final Path root;
    private final FileChannel lock;
    private final Properties description = new Properties();

    private DataFolder(Path root, FileChannel lock) {
        this.root = root;
        this.lock = lock;
    }

    public static Path defaultPath() {
        String xdg = requireNonNullElse(System.getenv("XDG_DATA_HOME"), "");
        String home = requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home"));
        return (Path.of(xdg).isAbsolute() ? Path.of(xdg) : Path.of(home, ".local", "share")).resolve("berth");
    }

    public static DataFolder open(Path path) {
        Path root = path.toAbsolutePath().normalize();
        if (root.toString().contains(",")) {
            throw new Failure("the data folder " + root + " has a comma in its path, which Kafka reads as a list");
        }
        try {
            Files.createDirectories(
                    root, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            // The operating system drops the lock when the process dies, however it dies.
            FileChannel lock =
                    FileChannel.open(root.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            if (lock.tryLock() == null) {
                lock.close();
                throw new Failure("the data folder " + root
                        + " is in use by another Berth process; stop it, or give another --data-dir");
            }
            DataFolder folder = new DataFolder(root, lock);
            folder.describe();
            return folder;
        } catch (FileAlreadyExistsException e) {
            throw new Failure("cannot use the data folder " + root + ": " + e.getFile() + " is not a folder", e);
        } catch (AccessDeniedException e) {
            throw new Failure("cannot use the data folder " + root + ": no permission to write " + e.getFile(), e);
        } catch (IOException e) {
            throw new Failure("cannot use the data folder " + root + ": " + e.getMessage(), e);
        }
    }

    public Path path() {
        return root;
    }

    /** Names this installation to Kafka and in the Lease, across restarts. */
    public String id() {
        return description.getProperty("id");
    }

    Path broker() {
        return root.resolve("kafka");
    }

    Path state() {
        return root.resolve("state");
    }

    @Override
    public void close() throws IOException {
        lock.close();
    }

    private void describe() throws IOException {
        Path file = root.resolve(DESCRIPTION);
        if (!Files.exists(file)) {
            Path draft = root.resolve(DESCRIPTION + ".new");
            Files.writeString(
                    draft,
                    "format=" + FORMAT + "\nid=" + Uuid.randomUuid() + "\n",
                    StandardOpenOption.CREATE,
                    StandardOpenOption.TRUNCATE_EXISTING,
                    StandardOpenOption.SYNC);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        }
        try (Reader reader = Files.newBufferedReader(file)) {
            description.load(reader);
        }
        String format = description.getProperty("format");
        if (format == null || description.getProperty("id") == null) {
            throw new Failure(file + " lacks its format or id; restore it from a backup");
        }
        if (!format.equals(FORMAT)) {
            throw new Failure("the data folder " + root + " has format " + format
                    + ", and this version of Berth reads format " + FORMAT);
        }
    }
}
