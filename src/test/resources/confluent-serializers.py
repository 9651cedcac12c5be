"""Produces products with Confluent's serializers: PREFIX-avro, -protobuf and -json each get two versions of a schema.

Usage: confluent-serializers.py SERVERS REGISTRY_URL PREFIX
"""
import json
import sys

import confluent_kafka
from confluent_kafka import avro
from confluent_kafka.avro.serializer.message_serializer import MessageSerializer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

servers, url, prefix = sys.argv[1:]
producer = confluent_kafka.Producer({'bootstrap.servers': servers})
registry = SchemaRegistryClient({'url': url})
TEA = {'name': 'thé', 'price': {'cents': 250}}
RUM = {'name': 'rum', 'price': {'cents': 9007199254740993}, 'tags': ['dark']}


def produce(topic, key, value):
    producer.produce(topic, key=key, value=value, on_delivery=lambda error, _: error and sys.exit(str(error)))


def avro_products(topic):
    serializer = MessageSerializer(avro.CachedSchemaRegistryClient({'url': url}))
    money = {'type': 'record', 'name': 'Money', 'fields': [{'name': 'cents', 'type': 'long'}]}
    fields = [{'name': 'name', 'type': 'string'}, {'name': 'price', 'type': money}]
    tags = {'name': 'tags', 'type': ['null', {'type': 'array', 'items': 'string'}], 'default': None}
    for key, product, version in ('tea', TEA, fields), ('gone', TEA, fields), ('rum', RUM, fields + [tags]), ('gone', None, []):
        schema = avro.loads(json.dumps({'type': 'record', 'name': 'Product', 'fields': version}))
        produce(topic, serializer.encode_record_with_schema(topic, avro.loads('"string"'), key, is_key=True),
                product and serializer.encode_record_with_schema(topic, schema, product))


def protobuf_products(topic):
    tags = 'field { name: "tags" number: 3 type: TYPE_STRING label: LABEL_REPEATED }'
    for key, product, more in ('tea', TEA, ''), ('rum', RUM, tags):
        pool = descriptor_pool.DescriptorPool()
        for file in ('''name: "base/money.proto" syntax: "proto3" package: "base"
                        message_type { name: "Money" field { name: "cents" number: 1 type: TYPE_INT64 } }''',
                     '''name: "shop.proto" syntax: "proto3" dependency: "base/money.proto"
                        message_type { name: "Product"
                          field { name: "name" number: 1 type: TYPE_STRING }
                          field { name: "price" number: 2 type: TYPE_MESSAGE type_name: ".base.Money" } %s }''' % more):
            pool.Add(text_format.Parse(file, descriptor_pb2.FileDescriptorProto()))
        message_type = message_factory.MessageFactory(pool).GetPrototype(pool.FindMessageTypeByName('Product'))
        serializer = ProtobufSerializer(message_type, registry)
        produce(topic, key, serializer(message_type(**product), SerializationContext(topic, 'value')))


def json_products(topic):
    keys = JSONSerializer(json.dumps({'title': 'Key', 'type': 'string'}), registry)
    for key, product in ('tea', TEA), ('rum', RUM):
        values = JSONSerializer(json.dumps({'title': 'Product', 'type': 'object', 'required': list(product)}), registry)
        produce(topic, keys(key, SerializationContext(topic, 'key')), values(product, SerializationContext(topic, 'value')))


avro_products(prefix + '-avro')
protobuf_products(prefix + '-protobuf')
json_products(prefix + '-json')
producer.flush()
