package dev.berth.ledger.wire;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Log;
import dev.berth.ledger.Topic;
import dev.berth.schemas.CheckpointChunk;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Heartbeat;
import dev.berth.schemas.StoredRow;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecord;

/** A codec for each kind of record that the ledger stores. */
public record Codecs(
        Codec<CommandBatch> commands,
        Codec<EventBatch> events,
        Codec<CheckpointChunk> checkpoints,
        Codec<Heartbeat> heartbeats,
        Codec<StoredRow> rows) {
    public static final Map<Topic, Schema> SCHEMAS = Collections.unmodifiableMap(new EnumMap<>(Map.of(
            Topic.COMMANDS,
            CommandBatch.getClassSchema(),
            Topic.EVENTS,
            EventBatch.getClassSchema(),
            Topic.CHECKPOINTS,
            CheckpointChunk.getClassSchema(),
            Topic.HEARTBEATS,
            Heartbeat.getClassSchema(),
            Topic.CHANGELOG,
            StoredRow.getClassSchema())));

    public static Codecs of(Log log) {
        return new Codecs(
                codec(log, Topic.COMMANDS),
                codec(log, Topic.EVENTS),
                codec(log, Topic.CHECKPOINTS),
                codec(log, Topic.HEARTBEATS),
                codec(log, Topic.CHANGELOG));
    }

    private static <T extends SpecificRecord> Codec<T> codec(Log log, Topic topic) {
        return new Codec<>(log.schemas(), log.kafka().subject(topic), requireNonNull(SCHEMAS.get(topic)));
    }
}
