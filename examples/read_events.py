#!/usr/bin/env python3
"""Prints Berth's event log as JSON lines and checks its hash chain, with Confluent's client.

    pip install 'confluent-kafka[avro]'
    examples/read_events.py 127.0.0.1:KAFKA_PORT http://127.0.0.1:8470/registry
"""
import functools
import hashlib
import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from fastavro.schema import fingerprint, to_parsing_canonical_form

TOPIC = "berth.events"


def records(bootstrap):
    """Yields every committed record, up to the present end of each partition."""
    consumer = Consumer({
        "bootstrap.servers": bootstrap,
        "group.id": "read-events",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "isolation.level": "read_committed",
    })
    unread = set(consumer.list_topics(TOPIC, timeout=10).topics[TOPIC].partitions)
    consumer.assign([TopicPartition(TOPIC, partition, OFFSET_BEGINNING) for partition in unread])
    while unread:
        message = consumer.poll(1)
        if message is None:
            continue
        if not message.error():
            yield message.value()
        elif message.error().code() == KafkaError._PARTITION_EOF:
            unread.discard(message.partition())
        else:
            raise KafkaException(message.error())
    consumer.close()


def main(bootstrap, registry_url):
    registry = SchemaRegistryClient({"url": registry_url})
    deserialize = AvroDeserializer(registry, return_record_name=True)

    @functools.cache
    def fingerprint_of(schema_id):
        schema = json.loads(registry.get_schema(schema_id).schema_str)
        return bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))

    heads = {}
    for record in records(bootstrap):
        batch = deserialize(record, SerializationContext(TOPIC, MessageField.VALUE))
        cluster, first = batch["cluster"], batch["firstSequence"]
        if batch["previousHash"] != heads.get(cluster, b""):
            sys.exit(f"the hash chain of {cluster} breaks at sequence {first}")
        schema_id, body = int.from_bytes(record[1:5], "big"), record[5:]
        heads[cluster] = hashlib.sha256(fingerprint_of(schema_id) + body).digest()
        for sequence, (name, event) in enumerate(batch["events"], first):
            line = {"cluster": cluster, "sequence": sequence, "at": batch["at"], "type": name.split(".")[-1], "event": event}
            print(json.dumps(line, default=lambda time: time.isoformat()))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
