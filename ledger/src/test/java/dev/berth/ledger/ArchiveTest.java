package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.core.Capacities;
import dev.berth.ledger.archive.Archive;
import dev.berth.ledger.archive.Entry;
import dev.berth.ledger.archive.Head;
import dev.berth.ledger.archive.StateDigest;
import dev.berth.ledger.archive.Verifier;
import dev.berth.ledger.wire.Avro;
import dev.berth.ledger.wire.Codecs;
import dev.berth.ledger.wire.Written;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.GapOpened;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Placed;
import dev.berth.schemas.SignalRaised;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificDatumWriter;
import org.junit.jupiter.api.Test;

/** The golden export is never made again: every later version must open it as it is. */
class ArchiveTest {
    private static final String HEAD = "test/88:5abe59d97c63a4373159660f3ae7c156f9c8015661fd11b2f19e0613afcaa9f7";

    private static byte[] resource(String name) throws IOException {
        try (InputStream in = ArchiveTest.class.getResourceAsStream(name)) {
            return in.readAllBytes();
        }
    }

    private static List<Entry> read(byte[] file) {
        List<Entry> entries = new ArrayList<>();
        Archive.read("the file", new ByteArrayInputStream(file), entries::add);
        return entries;
    }

    private static Verifier verify(List<Entry> entries, Verifier.Expectation... expectations) {
        Verifier verifier = new Verifier(List.of(expectations));
        entries.forEach(verifier);
        return verifier;
    }

    /** Chained as the ledger would have. */
    private static List<Entry> followedBy(List<Entry> log, Object... events) throws IOException {
        Entry last = log.get(log.size() - 1);
        EventBatch batch = new EventBatch(
                last.cluster(),
                Head.of(last).sequence() + 1,
                0L,
                last.hash(),
                last.batch().getAt(),
                List.of(events));
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        new SpecificDatumWriter<EventBatch>(batch.getSchema(), Avro.MODEL)
                .write(batch, EncoderFactory.get().directBinaryEncoder(body, null));
        Entry next = new Entry(
                last.cluster(),
                last.timestamp(),
                new Written<>(batch.getSchema().toString(), batch.getSchema()),
                ByteBuffer.wrap(body.toByteArray()));
        return Stream.concat(log.stream(), Stream.of(next)).toList();
    }

    @Test
    void theGoldenExportOpensWithItsHashesAndWritesBackTheSame() throws IOException {
        List<Entry> golden = read(resource("golden-1.avro"));
        ByteArrayOutputStream again = new ByteArrayOutputStream();
        Archive.write(again, golden::forEach);

        Verifier verifier = verify(read(again.toByteArray()));

        assertThat(verifier.faults()).isEmpty();
        assertThat(verifier.clusters())
                .singleElement()
                .extracting(cluster -> cluster.head().toString())
                .isEqualTo(HEAD);
        assertThat(golden.stream().map(entry -> entry.schema().fingerprint()).distinct())
                .hasSizeGreaterThan(1);
        assertThat(golden.stream()
                        .flatMap(entry -> entry.batch().getEvents().stream())
                        .filter(Placed.class::isInstance)
                        .map(placed -> ((Placed) placed).getHolding().getNode()))
                .containsExactly("berth-mock-1", "berth-mock-1");
    }

    @Test
    void eachSchemaReadsAllOfItsEarlierVersions() throws IOException {
        List<Schema> earlier = new String(
                        new java.util.zip.GZIPInputStream(
                                        new ByteArrayInputStream(resource("earlier-schemas.jsonl.gz")))
                                .readAllBytes(),
                        UTF_8)
                .lines()
                .map(text -> new Schema.Parser().parse(text))
                .toList();

        for (Schema current : Codecs.SCHEMAS.values()) {
            assertThat(earlier)
                    .filteredOn(old -> old.getFullName().equals(current.getFullName()))
                    .allSatisfy(old -> assertThat(SchemaCompatibility.checkReaderWriterCompatibility(current, old)
                                    .getResult()
                                    .getIncompatibilities())
                            .isEmpty())
                    .as("add the present %s to the earlier schemas: %s", current.getName(), current)
                    .anyMatch(old -> SchemaNormalization.parsingFingerprint64(old)
                            == SchemaNormalization.parsingFingerprint64(current));
        }
    }

    @Test
    void aChangedMissingOrRepeatedBatchIsFound() throws IOException {
        List<Entry> golden = read(resource("golden-1.avro"));
        Verifier.Expectation head = new Verifier.Expectation(Head.of(golden.get(golden.size() - 1)), null);
        Random random = new Random(1);
        for (int i = 0; i < golden.size(); i++) {
            Entry entry = golden.get(i);
            byte[] body = entry.body().array().clone();
            body[random.nextInt(body.length)] ^= 1;
            List<Entry> changed = new ArrayList<>(golden);
            changed.set(i, new Entry(entry.cluster(), entry.timestamp(), entry.schema(), ByteBuffer.wrap(body)));
            List<Entry> missing = new ArrayList<>(golden);
            missing.remove(i);
            List<Entry> repeated = new ArrayList<>(golden);
            repeated.add(i, entry);

            assertThat(List.of(changed, missing, repeated))
                    .noneMatch(log -> verify(log, head).faults().isEmpty());
        }
    }

    @Test
    void aSoundChainWithABrokenRuleOrAnotherLiveStateIsFound() throws IOException {
        List<Entry> golden = read(resource("golden-1.avro"));
        int placing = IntStream.range(0, golden.size())
                .filter(i -> golden.get(i).batch().getEvents().stream().anyMatch(Placed.class::isInstance))
                .findFirst()
                .orElseThrow();
        Placed placed = (Placed) golden.get(placing).batch().getEvents().stream()
                .filter(Placed.class::isInstance)
                .findFirst()
                .orElseThrow();
        Holding sound = placed.getHolding();
        Grant grant = sound.getGrants().get(0);
        Holding greedy = Holding.newBuilder(sound)
                .setGrants(List.of(new Grant(
                        0, grant.getResource(), grant.getDevice(), "", Map.of(Capacities.MEMORY_MIB, 1L << 30), false)))
                .build();
        List<Entry> before = golden.subList(0, placing);

        assertThat(verify(followedBy(before, placed)).faults()).isEmpty();
        assertThat(verify(followedBy(before, placed, placed)).faults())
                .singleElement()
                .asString()
                .contains("without waiting");
        assertThat(verify(followedBy(before, new Placed(placed.getUid(), placed.getAttempt(), greedy)))
                        .faults())
                .singleElement()
                .asString()
                .contains("took what is not there");
        assertThat(verify(followedBy(before, new SignalRaised(sound.getNode(), null, "test", "down"), placed))
                        .faults())
                .singleElement()
                .asString()
                .contains("faulty");
        assertThat(verify(followedBy(before, new GapOpened(9L, Instant.EPOCH, "test"), placed))
                        .faults())
                .singleElement()
                .asString()
                .contains("not watched");
        assertThat(verify(before, new Verifier.Expectation(Head.of(before.get(placing - 1)), StateDigest.of(List.of())))
                        .faults())
                .singleElement()
                .asString()
                .contains("live state");
    }

    @Test
    void aNewerFormatAnotherFileAndACutOneAreRefused() throws IOException {
        byte[] golden = resource("golden-1.avro");
        byte[] newer = new String(golden, StandardCharsets.ISO_8859_1)
                .replace("berth.format\u00021", "berth.format\u00022")
                .getBytes(StandardCharsets.ISO_8859_1);

        assertThatThrownBy(() -> read(newer))
                .hasMessage("the file has format 2, and this version of Berth reads format 1");
        assertThatThrownBy(() -> read("text".getBytes(UTF_8))).hasMessageContaining("is not an export");
        for (int cut : List.of(1, 17, 500, golden.length / 2)) {
            assertThatThrownBy(() -> read(Arrays.copyOf(golden, golden.length - cut)))
                    .as("%d bytes short", cut)
                    .hasMessageContaining("damaged");
        }
    }
}
