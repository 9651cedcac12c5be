openapi: 3.1.0
info:
  title: Sluice
  version: 0.2.0
  description: >-
    An edge agent that keeps messages safe on the device, and forwards them to Kafka and Pulsar. Request bodies and large
    responses may have the content coding gzip or zstd.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:7470
security: [{}, {token: []}]

paths:
  /v1/topics:
    get:
      operationId: listTopics
      summary: List the topics.
      parameters:
        - {name: search, in: query, description: Only topics whose names contain this., schema: {type: string}}
        - {name: order, in: query, description: 'By name, or the largest backlogs first.', schema: {type: string, enum: [name, backlog], default: name}}
        - {name: skip, in: query, description: Leave out this many at the start., schema: {type: integer, minimum: 0}}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: One topic per line.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/TopicSummary'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}:
    post:
      operationId: sendBody
      summary: Store the body as one message, or each of its lines or array elements as a message. The response comes after the sync to disk.
      parameters:
        - $ref: '#/components/parameters/topic'
        - name: split
          in: query
          description: With lines, each line that is not blank is a message. With array, each element of a JSON array is.
          schema: {type: string, enum: [lines, array]}
          example: lines
        - name: keyField
          in: query
          description: Takes each message's key from this field of its JSON value, or from a JSON Pointer such as /device/id.
          schema: {type: string}
        - $ref: '#/components/parameters/fields'
      requestBody:
        content:
          application/octet-stream: {example: '230'}
      responses:
        '200': {$ref: '#/components/responses/Receipt'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: describeTopic
      summary: Get a topic's counts.
      parameters: [$ref: '#/components/parameters/topic']
      responses:
        '200':
          description: The counts. All are 0 for a topic that has never had a message.
          content: {application/json: {schema: {$ref: '#/components/schemas/Topic'}}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteTopic
      summary: Remove a topic, with its messages, its dead letters and its producers' marks.
      parameters:
        - {name: topic, in: path, required: true, schema: {type: string}, example: photos}
        - $ref: '#/components/parameters/dryRun'
      responses:
        '200': {$ref: '#/components/responses/Purged'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}/delivery:
    parameters: [$ref: '#/components/parameters/topic']
    get:
      operationId: describeDelivery
      summary: Get for each cluster through which position and time the topic is delivered.
      responses:
        '200':
          description: The topic's counts, and each cluster's progress.
          content: {application/json: {schema: {$ref: '#/components/schemas/TopicDelivery'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}/replay:
    parameters: [$ref: '#/components/parameters/topic']
    post:
      operationId: replayTopic
      summary: Queue stored messages for a cluster again, with their ids, as far as their tags allow.
      parameters:
        - {name: cluster, in: query, required: true, schema: {type: string}, example: cloud}
        - $ref: '#/components/parameters/fromPosition'
        - $ref: '#/components/parameters/toPosition'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/dryRun'
      responses:
        '200':
          description: The number of messages that were queued.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Range', required: [replayed], properties: {replayed: {type: integer}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}/purge:
    parameters: [$ref: '#/components/parameters/topic']
    post:
      operationId: purgeTopic
      summary: Discard a range of messages. Without a range, discard all, with the delayed messages and the dead letters.
      parameters:
        - {name: cluster, in: query, description: Only keep the messages from this cluster. Delayed ones stay., schema: {type: string}}
        - $ref: '#/components/parameters/fromPosition'
        - $ref: '#/components/parameters/toPosition'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/dryRun'
      responses:
        '200': {$ref: '#/components/responses/Purged'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}/messages:
    parameters: [$ref: '#/components/parameters/topic']
    post:
      operationId: sendMessages
      summary: Store message objects, all or none. The response comes after the sync to disk.
      parameters: [$ref: '#/components/parameters/fields']
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
                - $ref: '#/components/schemas/Message'
                - {type: array, items: {$ref: '#/components/schemas/Message'}}
            example: '[{"key": "oven-2", "value": {"temp": 180}}, {"value": "check", "deliverAfter": "1h"}]'
          application/x-ndjson: {schema: {$ref: '#/components/schemas/Message'}}
          application/vnd.sluice.batch: {}
      responses:
        '200': {$ref: '#/components/responses/Receipt'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: readMessages
      summary: Read the stored messages, or those that a subscription has not acknowledged.
      parameters:
        - {name: from, in: query, description: "earliest, latest, a position or a message's id.", schema: {type: string, default: earliest}}
        - {name: after, in: query, description: Begin after the message with this id. A gap reports if the store never had it., schema: {type: string}}
        - name: subscription
          in: query
          description: Begin at this subscription's position. If it is new, or lacks the topic, then from, after or since gives that position.
          schema: {type: string}
          example: back-office
        - {name: failover, in: query, description: 'With subscription and follow, wait behind another such consumer instead of getting 409.', schema: {type: boolean}}
        - {name: consumer, in: query, description: 'With subscription, a unique name. A new read with this name replaces the earlier one.', schema: {type: string}}
        - {name: stallTimeout, in: query, description: 'With subscription, how long this consumer may acknowledge nothing while another one wants its messages.', schema: {type: string, default: 30s}}
        - $ref: '#/components/parameters/since'
        - {name: follow, in: query, description: Keep the response open and wait for new messages., schema: {type: boolean}}
        - $ref: '#/components/parameters/preview'
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: One object per line. An object with the field gap marks messages that have been trimmed, or another history. With subscription and follow, empty lines are heartbeats.
          headers:
            sluice-subscription-epoch: {description: 'With subscription, a number that each reset changes.', schema: {type: integer}}
          content:
            application/x-ndjson: {schema: {$ref: '#/components/schemas/StoredMessage'}}
            application/vnd.sluice.batch: {}
        default: {$ref: '#/components/responses/Problem'}

  /v1/batches:
    post:
      operationId: sendBatches
      summary: For the Java library. Store the binary batches of several producers, each on its own.
      requestBody:
        content:
          application/vnd.sluice.batch: {example: "\x01\x08readings\x01s\x00\x00\x04\x01\x01\x01v"}
      responses:
        '200':
          description: One object per line for each batch, with its index as batch, and the fields of its receipt or its problem.
          content:
            application/x-ndjson: {}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}/ack:
    parameters: [$ref: '#/components/parameters/topic']
    post:
      operationId: acknowledge
      summary: Acknowledge a message and all before it. The response comes after the sync to disk.
      parameters:
        - {name: subscription, in: query, required: true, schema: {type: string}, example: back-office}
        - {name: id, in: query, required: true, description: "The message's localId if it has one, and otherwise its id.", schema: {type: string}, example: 5f3a9c0e7b21d846-0}
        - {name: epoch, in: query, description: The read's sluice-subscription-epoch. The answer is 409 if the subscription has been reset since., schema: {type: integer}}
      responses:
        '200':
          description: The position is saved.
          content: {application/json: {schema: {type: object, required: [acknowledged], properties: {acknowledged: {type: string}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}/consumers/{consumer}:
    parameters:
      - $ref: '#/components/parameters/topic'
      - {name: consumer, in: path, required: true, schema: {type: string}, example: desk-1}
    delete:
      operationId: closeConsumer
      summary: End the read of a named consumer, so that the next one can have the subscription.
      parameters:
        - {name: subscription, in: query, required: true, schema: {type: string}, example: back-office}
      responses:
        '200':
          description: Whether the consumer was connected.
          content: {application/json: {schema: {type: object, required: [closed], properties: {closed: {type: boolean}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/topics/{topic}/producers/{producer}:
    parameters:
      - $ref: '#/components/parameters/topic'
      - {name: producer, in: path, required: true, schema: {type: string}, example: till-3}
    get:
      operationId: readMark
      summary: Get a producer's mark, which is the highest sequence id that is stored for it.
      responses:
        '200':
          description: The mark, or -1 if the producer has none.
          content: {application/json: {schema: {type: object, required: [mark], properties: {mark: {type: integer}}}}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: resetMark
      summary: Reset a producer's mark, so that it can count from 0 again.
      responses:
        '200':
          description: Whether the producer had a mark.
          content: {application/json: {schema: {type: object, required: [reset], properties: {reset: {type: boolean}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables:
    get:
      operationId: listTables
      summary: List all tables, by name.
      responses:
        '200':
          description: The tables.
          content: {application/json: {schema: {$ref: '#/components/schemas/Tables'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables/{table}/keys/{key}:
    parameters:
      - $ref: '#/components/parameters/table'
      - {name: key, in: path, required: true, description: Any byte may be escaped as %XX., schema: {type: string}, example: oven-1}
    get:
      operationId: getRow
      summary: Get a key's value. A missing key gets 404, or 503 while a mirror loads for the first time or its message waits for a schema.
      parameters:
        - $ref: '#/components/parameters/allowBehind'
        - {name: original, in: query, description: Return the key and the value as they were before decoding., schema: {type: boolean}}
        - {name: metadata, in: query, description: Return the row as a message object., schema: {type: boolean}, example: true}
      responses:
        '200':
          description: The value, byte for byte, or the row.
          headers: {sluice-table-state: {$ref: '#/components/headers/TableState'}}
          content:
            application/octet-stream: {}
            application/json: {schema: {$ref: '#/components/schemas/StoredMessage'}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables/{table}/keys:
    parameters: [$ref: '#/components/parameters/table']
    get:
      operationId: scanRows
      summary: Scan the rows that match, by default in key order. With watch, every change follows.
      parameters:
        - $ref: '#/components/parameters/allowBehind'
        - $ref: '#/components/parameters/prefix'
        - $ref: '#/components/parameters/fromKey'
        - $ref: '#/components/parameters/after'
        - $ref: '#/components/parameters/before'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/where'
        - {name: fields, in: query, description: 'JSON Pointers, separated by commas. Each value then has only these fields.', schema: {type: string}}
        - {name: order, in: query, description: The JSON Pointer of an indexed field to sort by. Each row then has a cursor., schema: {type: string}}
        - {name: descending, in: query, description: Reverses the order., schema: {type: boolean}}
        - {name: cursor, in: query, description: Continues after the row that had this cursor., schema: {type: string}}
        - name: watch
          in: query
          description: Continue with changes after the snapshot. Each object then has an event, and limit applies only to the snapshot.
          schema: {type: boolean}
        - {name: heartbeat, in: query, description: 'With watch, adds the event heartbeat to JSON lines every ten seconds.', schema: {type: boolean}}
        - $ref: '#/components/parameters/preview'
      responses:
        '200': {$ref: '#/components/responses/ScannedRows'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables/{table}/lookup:
    parameters: [$ref: '#/components/parameters/table']
    post:
      operationId: lookUpRows
      summary: Get the rows of many keys.
      parameters:
        - $ref: '#/components/parameters/allowBehind'
        - {name: base64, in: query, description: The keys are given in base64., schema: {type: boolean}}
        - {name: original, in: query, description: Return the keys and the values as they were before decoding., schema: {type: boolean}}
      requestBody:
        content:
          application/json: {schema: {type: array, items: {type: string}}, example: '["oven-1", "oven-9"]'}
          text/plain: {schema: {type: string, description: One key per line.}}
      responses:
        '200': {$ref: '#/components/responses/Rows'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables/{table}/count:
    parameters: [$ref: '#/components/parameters/table']
    get:
      operationId: countRows
      summary: Count the rows that match.
      parameters:
        - $ref: '#/components/parameters/allowBehind'
        - $ref: '#/components/parameters/prefix'
        - $ref: '#/components/parameters/fromKey'
        - $ref: '#/components/parameters/after'
        - $ref: '#/components/parameters/before'
        - $ref: '#/components/parameters/where'
      responses:
        '200':
          description: The count, the field whose index was used, if any, and the table's state.
          headers: {sluice-table-index: {$ref: '#/components/headers/TableIndex'}}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Freshness', required: [count], properties: {count: {type: integer}, index: {type: string}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables/{table}/refresh:
    parameters: [$ref: '#/components/parameters/table']
    post:
      operationId: refreshTable
      summary: Wait until a mirror has caught up with the current end of its upstream topic.
      parameters: [$ref: '#/components/parameters/timeout']
      responses:
        '200':
          description: The table has caught up.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Freshness', properties: {run: {type: integer}, version: {type: integer}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables/{table}/rebuild:
    parameters: [{name: table, in: path, required: true, schema: {type: string}, example: prices}]
    post:
      operationId: rebuildTable
      summary: Load a mirror again, and delete the rows that its topic no longer has. This goes on after the timeout. For a local table that an import has made stale, accept its rows.
      parameters: [{name: timeout, in: query, description: Answer with 408 after this long., schema: {type: string}, example: 1m}]
      responses:
        '200':
          description: The table has caught up.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Freshness', properties: {run: {type: integer}, version: {type: integer}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/tables/{table}:
    parameters:
      - {name: table, in: path, required: true, schema: {type: string}, example: ovens}
    put:
      operationId: declareTable
      summary: Declare a table, which survives restarts. The parameters are a table's configuration keys.
      parameters:
        - {name: topic, in: query, required: true, schema: {type: string}, example: ovens}
        - {name: cluster, in: query, description: Makes the table a mirror of the topic at this cluster., schema: {type: string}}
        - {name: value, in: query, schema: {type: string}}
        - {name: compaction, in: query, schema: {type: string, enum: [arrival, event-time]}}
        - {name: key-prefix, in: query, schema: {type: string}}
        - {name: decode, in: query, schema: {type: string, enum: [none, value, key, both]}}
        - {name: indexes, in: query, description: 'JSON Pointers, separated by commas.', schema: {type: string}}
        - {name: row-ttl, in: query, schema: {type: string}}
        - {name: mqtt-prefix, in: query, description: Refused here. Only the configuration may set it., schema: {type: string}}
        - {name: subscription-name, in: query, schema: {type: string}}
        - {name: auto-update-partitions-interval, in: query, schema: {type: string}}
        - {name: crypto-failure-action, in: query, schema: {type: string, enum: [fail, discard, consume]}}
        - {name: missing-keys, in: query, schema: {type: string, enum: [keep, delete]}}
        - {name: partial, in: query, description: Declare the table even if part of the topic has been trimmed., schema: {type: boolean}}
      responses:
        '200': {$ref: '#/components/responses/Table'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: describeTable
      summary: Get one table's state.
      responses:
        '200': {$ref: '#/components/responses/Table'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: dropTable
      summary: Delete a table that is not in the configuration, with its rows.
      responses:
        '200':
          description: The table is deleted.
          content: {application/json: {schema: {type: object, required: [dropped], properties: {dropped: {type: boolean}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/mqtt/clients:
    get:
      operationId: listMqttClients
      summary: List the connected MQTT clients in order of their client ids.
      description: A client with rights of its own sees only the connections that have logged in as that client.
      parameters:
        - {name: after, in: query, description: Only client ids after this one., schema: {type: string}}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: One client per line.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/MqttClient'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/subscriptions:
    get:
      operationId: listSubscriptions
      summary: List the subscriptions in order of their names.
      parameters:
        - {name: topic, in: query, description: 'Only those of this topic, with their figures in it.', schema: {type: string}}
        - {name: after, in: query, description: Only names after this one., schema: {type: string}}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: One subscription per line.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/SubscriptionDetails'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/subscriptions/{subscription}/reset:
    parameters: [$ref: '#/components/parameters/subscription']
    post:
      operationId: resetSubscription
      summary: Move a subscription in all its topics, or in one.
      parameters:
        - {name: to, in: query, description: 'earliest, latest, a position, an age such as 2h, or ISO 8601 with an offset.', schema: {type: string}, example: earliest}
        - {name: since, in: query, description: 'A time in place of to, which may also be epoch milliseconds.', schema: {type: string}}
        - $ref: '#/components/parameters/subscribedTopic'
        - {name: dryRun, in: query, description: Only count the messages that would be skipped., schema: {type: boolean}}
      responses:
        '200':
          description: The subscription in the topics that were moved.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SubscriptionDetails'
                required: [skipped]
                properties: {skipped: {type: integer, description: The unacknowledged messages that it was moved past.}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/subscriptions/{subscription}:
    parameters: [$ref: '#/components/parameters/subscription']
    get:
      operationId: getSubscription
      summary: Show a subscription's position and lag in each of its topics.
      responses:
        '200':
          description: The subscription.
          content: {application/json: {schema: {$ref: '#/components/schemas/SubscriptionDetails'}}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteSubscription
      summary: Remove a subscription, or one of its topics. What the configuration declares cannot be removed.
      parameters: [$ref: '#/components/parameters/subscribedTopic']
      responses:
        '200':
          description: It is removed.
          content:
            application/json:
              schema: {type: object, required: [deleted], properties: {deleted: {type: string}, topic: {type: string}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/status:
    get:
      operationId: getStatus
      summary: Get the agent's status.
      parameters:
        - name: summary
          in: query
          description: List only the ten most important topics and subscriptions, and add topicCount, stored and restricted.
          schema: {type: boolean}
      responses:
        '200':
          description: The status. Counts are of messages.
          content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/status/history:
    get:
      operationId: getHistory
      summary: Get each cluster's counts over the last hour, sampled every ten seconds.
      responses:
        '200':
          description: The samples, oldest first. The last one has the current counts.
          content:
            application/json:
              schema:
                type: object
                required: [samples]
                properties:
                  samples: {type: array, items: {$ref: '#/components/schemas/Sample'}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/delayed:
    get:
      operationId: listDelayed
      summary: List the messages that are not yet due, in the order of their due times.
      parameters:
        - name: after
          in: query
          description: Continues a list. An id starts with w or d, and of each kind, give the last one that was listed so far.
          schema: {type: array, items: {type: string}}
        - $ref: '#/components/parameters/preview'
        - $ref: '#/components/parameters/onlyTopic'
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: One object per line.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/DelayedMessage'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/delayed/{id}:
    get:
      operationId: getDelayed
      summary: Get one delayed message.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: d3600250-0}
      responses:
        '200':
          description: The message.
          content: {application/json: {schema: {$ref: '#/components/schemas/DelayedMessage'}}}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: cancelDelayed
      summary: Cancel a delayed message. If it is too late, the response is 404.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: d3600250-0}
      responses:
        '200':
          description: The message will never be delivered.
          content: {application/json: {schema: {type: object, required: [cancelled], properties: {cancelled: {type: boolean}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/dead-letters:
    get:
      operationId: listDeadLetters
      summary: List the messages that a broker has refused permanently.
      parameters:
        - {name: after, in: query, description: Only those that are listed after this id., schema: {type: string}}
        - $ref: '#/components/parameters/preview'
        - $ref: '#/components/parameters/onlyCluster'
        - $ref: '#/components/parameters/onlyTopic'
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: One object per line, with the message's size.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/DeadLetter'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/dead-letters/{id}:
    get:
      operationId: getDeadLetter
      summary: Get one dead letter, with its message.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: 'cloud:photos:0'}
      responses:
        '200':
          description: The dead letter.
          content: {application/json: {schema: {$ref: '#/components/schemas/DeadLetter'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/dead-letters/replay:
    post:
      operationId: replayDeadLetters
      summary: Forward dead letters again. Select one by id, or those of a cluster or topic. Without a parameter, all are selected.
      parameters:
        - $ref: '#/components/parameters/onlyDeadLetter'
        - $ref: '#/components/parameters/onlyCluster'
        - $ref: '#/components/parameters/onlyTopic'
      responses:
        '200':
          description: The number of messages that are pending again.
          content: {application/json: {schema: {type: object, required: [replayed], properties: {replayed: {type: integer}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/dead-letters/purge:
    post:
      operationId: purgeDeadLetters
      summary: Discard dead letters, selected as for a replay.
      parameters:
        - $ref: '#/components/parameters/onlyDeadLetter'
        - $ref: '#/components/parameters/onlyCluster'
        - $ref: '#/components/parameters/onlyTopic'
      responses:
        '200':
          description: The number of dead letters that were discarded.
          content: {application/json: {schema: {type: object, required: [purged], properties: {purged: {type: integer}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/clusters/{cluster}/pause:
    post:
      operationId: pauseCluster
      summary: Stop forwarding to a cluster until it is resumed. The pause survives restarts.
      parameters: [$ref: '#/components/parameters/cluster']
      responses:
        '200': {$ref: '#/components/responses/Paused'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/clusters/{cluster}/resume:
    post:
      operationId: resumeCluster
      summary: Resume forwarding to a cluster.
      parameters: [$ref: '#/components/parameters/cluster']
      responses:
        '200': {$ref: '#/components/responses/Paused'}
        default: {$ref: '#/components/responses/Problem'}

  /v1/clusters/{cluster}/forget:
    post:
      operationId: forgetCluster
      summary: Discard all messages that wait for a cluster that is no longer configured.
      parameters:
        - {name: cluster, in: path, required: true, schema: {type: string}, example: old-cloud}
      responses:
        '200':
          description: The number of messages that were discarded.
          content: {application/json: {schema: {type: object, required: [dropped], properties: {dropped: {type: integer}}}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/reload:
    post:
      operationId: reload
      summary: Read the configuration again, and apply it. A bad file is answered with 422, and changes nothing.
      responses:
        '200':
          description: The names of the keys that differ from what the agent ran with.
          content:
            application/json:
              schema:
                type: object
                required: [changed, needsRestart, overridden]
                properties:
                  changed: {type: array, items: {type: string}, description: These are now in force. A key whose file was renewed counts too.}
                  needsRestart: {type: array, items: {type: string}, description: These keep their old values until a restart.}
                  overridden: {type: array, items: {type: string}, description: An environment variable overrides these.}
        default: {$ref: '#/components/responses/Problem'}

  /v1/flush:
    post:
      operationId: flush
      summary: Wait until the messages that are pending now have been delivered.
      parameters: [$ref: '#/components/parameters/timeout']
      responses:
        '200':
          description: One line each time the progress changes. The last line has the field done.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/FlushProgress'}}}
        default: {$ref: '#/components/responses/Problem'}

  /v1/store/import:
    post:
      operationId: importMessages
      summary: Import lines that `sluice store export` has printed. The request can be repeated, and stores nothing twice.
      parameters:
        - {name: clusters, in: query, description: "This agent's name for clusters of the export, as in old=new. With old= the messages are not sent there.", schema: {type: string}}
        - {name: source, in: query, description: "The exporting agent's name, which is required for lines that do not state it.", schema: {type: string}}
        - {name: firstLine, in: query, description: "The number of the body's first line in its file.", schema: {type: integer, default: 1}}
      requestBody:
        content:
          application/x-ndjson:
            example: '{"id": "00000000c0ffee00-7", "value": "230", "pending": [], "source": "shop-12", "topic": "moved", "state": "stored", "last": true}'
      responses:
        '200':
          description: The lines are synced to disk.
          content:
            application/json:
              schema:
                type: object
                required: [imported, pending, duplicates, skipped, progressUnknown, outOfOrder, endsExport]
                properties:
                  imported: {type: integer, description: The messages and dead letters that were stored.}
                  pending: {type: integer, description: The imported messages that will be forwarded.}
                  duplicates: {type: integer, description: The messages that the agent had already.}
                  skipped: {type: integer, description: The dead letters and replayed copies of clusters that were left out.}
                  progressUnknown: {type: integer, description: The imported messages whose lines do not say where they are pending.}
                  outOfOrder: {type: integer, description: The pending messages with keys that a broker may get after newer ones.}
                  endsExport: {type: boolean, description: False if the body's last line is not the last one of its export.}
        default: {$ref: '#/components/responses/Problem'}

  /v1/store/backup:
    get:
      operationId: downloadBackup
      summary: Download a consistent copy of the store. One backup runs at a time.
      responses:
        '200': {description: A zip archive of a store's folder., content: {application/zip: {}}}
        default: {$ref: '#/components/responses/Problem'}

  /q/metrics:
    get:
      operationId: getMetrics
      summary: Get metrics for Prometheus.
      responses:
        '200': {description: The metrics in Prometheus's text format., content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Problem'}

  /q/health/ready:
    get:
      operationId: getReadiness
      summary: Check whether the agent can store messages. An unreachable cluster does not fail the check.
      security: []
      responses:
        '200': {description: The agent can store messages., content: {application/json: {}}}
        '503': {description: The store is full even for small topics or has failed., content: {application/json: {}}}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: >
        Required if the agent is configured with a token or with named clients. A named client gets 403 for whatever its
        rights do not list, and lists show it only what it may read. From another host, requests that destroy data need
        the admin token, or a client that is an administrator.

  parameters:
    topic: {name: topic, in: path, required: true, schema: {type: string}, example: readings}
    table: {name: table, in: path, required: true, schema: {type: string}, example: latest}
    subscription: {name: subscription, in: path, required: true, schema: {type: string}, example: billing}
    subscribedTopic: {name: topic, in: query, description: Only this one of the subscription's topics., schema: {type: string}}
    cluster: {name: cluster, in: path, required: true, schema: {type: string}, example: cloud}
    limit: {name: limit, in: query, description: Return at most this many., schema: {type: integer, minimum: 0}, example: 100}
    preview:
      name: preview
      in: query
      description: >
        Show only the first 200 bytes of each message's key and value, and the value's size. The flags keyCut and valueCut
        tell what was cut. A row's key is never cut.
      schema: {type: boolean}
    timeout: {name: timeout, in: query, description: Give up after this long., schema: {type: string}, example: 1s}
    prefix: {name: prefix, in: query, description: Only keys that start with this., schema: {type: string}, example: oven}
    fromKey: {name: from, in: query, description: Only this key and later ones., schema: {type: string}}
    after: {name: after, in: query, description: Only keys after this one., schema: {type: string}}
    before: {name: before, in: query, description: Only keys before this one., schema: {type: string}}
    where:
      name: where
      in: query
      description: Conditions that must all hold, such as /price<2.5. Each is a JSON Pointer, one of = != < <= > >= ^=, and a value.
      schema: {type: array, items: {type: string}}
    allowBehind: {name: allowBehind, in: query, description: 'Read a local table even if it is behind, instead of getting 503.', schema: {type: boolean}}
    fromPosition: {name: from, in: query, description: The first position., schema: {type: integer, minimum: 0}}
    toPosition: {name: to, in: query, description: The last position., schema: {type: integer, minimum: 0}}
    since: {name: since, in: query, description: 'Begin at this time: an age such as 2h, ISO 8601 with an offset, or epoch milliseconds.', schema: {type: string}, example: 1h}
    until: {name: until, in: query, description: End before this time., schema: {type: string}}
    dryRun: {name: dryRun, in: query, description: Only count the messages., schema: {type: boolean}, example: true}
    onlyTopic: {name: topic, in: query, description: Only messages of this topic., schema: {type: string}}
    onlyCluster: {name: cluster, in: query, description: Only messages for this cluster., schema: {type: string}}
    onlyDeadLetter: {name: id, in: query, description: Only the dead letter with this id., schema: {type: string}}
    fields:
      name: fields
      in: query
      description: >
        Each field is a parameter of its own, and applies to every message that does not set it.
        A sequenceId is that of the first message, and the following messages count up from it.
        A property is written property=name:value.
      style: form
      explode: true
      schema: {$ref: '#/components/schemas/Fields'}
      example: {key: oven-1, producer: till-3, sequenceId: 0, property: 'unit:C'}

  headers:
    TableState:
      description: The table's state. If it is offline, the header sluice-table-since tells when it was last live. If it is stale, sluice-table-cause tells why.
      schema: {type: string, enum: [loading, live, offline, behind, stale]}
    TableIndex:
      description: For a scan or a count, the field whose index it uses, percent-encoded, or none.
      schema: {type: string}

  responses:
    Problem:
      description: The request failed. With 503, try again after Retry-After.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    Receipt:
      description: The messages are synced to disk.
      content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
    Table:
      description: The table.
      content: {application/json: {schema: {$ref: '#/components/schemas/Table'}}}
    Rows:
      description: One row per line, or server-sent events if the request accepts text/event-stream.
      headers: {sluice-table-state: {$ref: '#/components/headers/TableState'}}
      content:
        application/x-ndjson: {schema: {$ref: '#/components/schemas/Row'}}
        text/event-stream: {}
        application/vnd.sluice.batch: {}
    ScannedRows:
      description: One row per line, or server-sent events if the request accepts text/event-stream. A watch has no sluice-table-index.
      headers:
        sluice-table-state: {$ref: '#/components/headers/TableState'}
        sluice-table-index: {$ref: '#/components/headers/TableIndex'}
      content:
        application/x-ndjson: {schema: {$ref: '#/components/schemas/Row'}}
        text/event-stream: {}
        application/vnd.sluice.batch: {}
    Purged:
      description: What was discarded.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Range'
            required: [stored, pending, delayed, deadLetters]
            properties:
              stored: {type: integer, description: The messages that are gone for all clusters and readers.}
              pending: {type: object, description: The messages that each cluster was still to get., additionalProperties: {type: integer}}
              delayed: {type: integer}
              deadLetters: {type: integer}
    Paused:
      description: The cluster's new state.
      content: {application/json: {schema: {type: object, required: [paused], properties: {paused: {type: boolean}}}}}

  schemas:
    Fields:
      type: object
      description: Bytes that are not UTF-8 go into the field whose name ends in Base64.
      properties:
        key: {type: string}
        keyBase64: {type: string}
        orderingKey: {type: string}
        orderingKeyBase64: {type: string}
        keyValue: {type: string, enum: [inline, separated]}
        keyValueKey: {type: string}
        keyValueKeyBase64: {type: string}
        eventTime: {type: [integer, string], description: Epoch milliseconds or ISO 8601 with an offset. Epoch seconds are refused.}
        deliverAt: {type: [integer, string], description: Epoch milliseconds or ISO 8601 with an offset. Epoch seconds are refused.}
        deliverAfter: {type: string, description: 'With a unit, as in 1500ms, 10s or PT1H.'}
        producer: {type: string}
        sequenceId: {type: integer}
        clusters: {type: array, items: {type: string}}
        disableReplication: {type: boolean}
    Message:
      $ref: '#/components/schemas/Fields'
      properties:
        value: {description: 'A string is sent as its text, other JSON as its exact bytes, and null as a delete.'}
        valueBase64: {type: string}
        properties: {type: object, additionalProperties: {type: [string, 'null']}}
    StoredMessage:
      $ref: '#/components/schemas/Message'
      properties:
        position: {type: integer}
        headers:
          type: array
          description: The exact list of properties, present only if a name repeats or a value is not UTF-8. A null property has no value field.
          items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}, valueBase64: {type: string}}}
        partition: {type: integer, description: The upstream partition of a mirror's row.}
        id: {type: string, description: The sluice-id that the message has upstream.}
        publishTime: {type: integer}
        pending: {type: array, items: {type: string}, description: 'The clusters that have yet to get the message, if there are any.'}
        encrypted: {type: boolean}
        localId: {type: string, description: 'The id in this store, for after and for an ack, if the message came from another agent and so has another id.'}
        gap:
          type: object
          properties:
            firstPosition: {type: integer}
            lastPosition: {type: integer}
            lastId: {type: string, description: 'The id of the last missed position, for after and for an ack.'}
            unknownId: {type: string, description: 'The id that the request gave, if the store never had that message.'}
            nextPosition: {type: integer, description: 'With unknownId, where the read continues.'}
    Row:
      $ref: '#/components/schemas/StoredMessage'
      properties:
        event: {type: string, enum: [row, ready, put, delete, state, dropped]}
        cursor: {type: string, description: 'With order, what to pass in order to get the rows after this one.'}
    Receipt:
      type: object
      required: [accepted, duplicates, time]
      properties:
        accepted: {type: integer}
        duplicates: {type: integer}
        time: {type: integer}
        firstPosition: {type: integer}
        lastPosition: {type: integer}
        lastId: {type: string, description: The id of the message at lastPosition.}
        delayed: {type: integer}
        delayedIds: {type: array, items: {type: [string, 'null']}, description: One item for each message.}
        syncMicros: {type: integer, description: 'For the Java library, about how long a sync takes.'}
    DelayedMessage:
      $ref: '#/components/schemas/Message'
      required: [id, topic, dueAt]
      properties: {id: {type: string}, topic: {type: string}, dueAt: {type: integer}}
    DeadLetter:
      type: object
      required: [id, cluster, topic, time, reason]
      properties:
        id: {type: string}
        cluster: {type: string}
        topic: {type: string}
        time: {type: integer}
        reason: {type: string}
        size: {type: integer}
        message: {$ref: '#/components/schemas/StoredMessage'}
    FlushProgress:
      type: object
      required: [remaining, undelivered, clusters]
      properties:
        remaining: {type: integer}
        undelivered: {type: integer, description: 'Messages that have expired, or were dropped or refused, since the flush began.'}
        clusters:
          type: object
          additionalProperties: {type: object, properties: {remaining: {type: integer}, error: {type: string}}}
        done: {type: boolean}
    Problem:
      type: object
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        line: {type: integer}
        field: {type: string}
        index: {type: integer, description: 'The index of the message in the request, from 0.'}
        mark: {type: integer, description: 'With 409, the highest sequence id that is stored for the producer.'}
        mayBeStored: {type: boolean}
        cancelled: {type: boolean}

    Status:
      type: object
      required: [name, version, time, uptimeMillis, clusters, topics, tables, subscriptions, unlistedSubscriptions, delayed, unbound, store, problems, lastErrors]
      properties:
        name: {type: string}
        version: {type: string}
        time: {type: integer, description: The device's clock.}
        uptimeMillis: {type: integer}
        clusters: {type: object, additionalProperties: {$ref: '#/components/schemas/Cluster'}}
        topics: {type: object, additionalProperties: {$ref: '#/components/schemas/Topic'}}
        tables: {$ref: '#/components/schemas/Tables'}
        subscriptions:
          type: object
          description: The declared subscriptions, and the 100 others that are furthest behind. MQTT sessions are not listed.
          additionalProperties: {$ref: '#/components/schemas/Subscription'}
        unlistedSubscriptions: {type: integer}
        trouble:
          type: array
          description: What needs a person's attention, as sluice status prints it.
          items:
            type: object
            required: [about, text]
            properties:
              about: {type: string, description: 'The kind of thing that it concerns, such as cluster or topic.'}
              name: {type: string}
              text: {type: string}
        topicCount: {type: integer}
        stored: {type: integer, description: The messages of all topics.}
        restricted: {type: boolean, description: Whether the client lacks an administrator's rights.}
        delayed: {type: integer}
        unbound: {type: integer, description: Messages that wait because no cluster is configured yet.}
        store: {$ref: '#/components/schemas/Store'}
        problems:
          type: array
          description: A sentence for each thread of the agent that is failing or makes no progress.
          items: {type: string}
        lastErrors:
          type: array
          description: The latest warnings and errors of the log, newest first.
          items: {type: object, required: [time, message], properties: {time: {type: integer}, message: {type: string}}}
        certificates:
          type: array
          description: The expiry of the certificates that each setting names.
          items:
            type: object
            required: [setting, expires]
            properties:
              setting: {type: string}
              expires: {type: integer}
              warning: {type: string, description: 'Present if a certificate is not valid, or expires within 30 days.'}
        mqtt: {$ref: '#/components/schemas/Mqtt'}
    Mqtt:
      type: object
      description: Present if the MQTT listener runs, for a client that may read everything. The counts begin at the agent's start.
      required: [clients, waitingClients, stored, sent, dropped, refusedConnections, protocolErrors]
      properties:
        clients: {type: integer}
        waitingClients: {type: integer, description: Clients whose messages wait for room in the store.}
        stored: {type: integer}
        sent: {type: integer, description: Messages sent to subscribers.}
        dropped: {type: object, description: Messages by reason., additionalProperties: {type: integer}}
        refusedConnections: {type: integer}
        protocolErrors: {type: integer, description: Connections that were closed for a bad packet.}
    MqttClient:
      type: object
      required: [clientId, address, version, bridge, persistent, keepAliveSeconds, connectedAt, published, waiting]
      properties:
        clientId: {type: string}
        login: {type: string, description: The name in sluice.client.NAME.}
        address: {type: string}
        version: {type: string, enum: ['3.1', '3.1.1', '5']}
        bridge: {type: boolean}
        persistent: {type: boolean, description: Whether the session outlasts the connection.}
        keepAliveSeconds: {type: integer}
        connectedAt: {type: integer}
        published: {type: integer, description: Messages published on this connection.}
        waiting: {type: boolean, description: Whether its messages wait for room in the store.}
    MessageCounts:
      type: object
      required: [error, pending, delivered, deadLetters, accepted]
      properties:
        error: {type: [string, 'null']}
        accepted: {type: integer}
        pending: {type: integer}
        delivered: {type: integer}
        deadLetters: {type: integer}
        delayed: {type: integer}
        expired: {type: integer}
        superseded: {type: integer, description: 'Messages that forward=latest has skipped for a later one with their key.'}
        dropped: {type: integer}
        lost: {type: integer}
        cancelled: {type: integer}
        retimed: {type: integer}
    Backlog:
      $ref: '#/components/schemas/MessageCounts'
      required: [oldestMillis, drainMillis]
      properties:
        acceptedPerSecond: {type: number}
        deliveredPerSecond: {type: number}
        oldestMillis: {type: [integer, 'null']}
        drainMillis: {type: [integer, 'null']}
    Cluster:
      $ref: '#/components/schemas/Backlog'
      required: [state, topics]
      properties:
        state: {type: string, enum: [idle, connecting, connected, offline, blocked, paused, over-budget, removed]}
        budget:
          type: object
          description: Present if the cluster has a monthly budget.
          required: [maxBytes, usedBytes, renewsInMillis]
          properties:
            maxBytes: {type: integer}
            usedBytes: {type: integer, description: The bytes sent and received in this month.}
            renewsInMillis: {type: integer}
            warning: {type: string, description: Present once 80% is used.}
        wireBytes: {type: integer, description: The bytes sent to the cluster. The count survives restarts.}
        wireBytesReceived: {type: integer, description: The bytes received from the cluster. The count survives restarts.}
        reportError: {type: string, description: Why the status could not be published to this cluster.}
        topics:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Backlog'
            properties: {state: {type: string, enum: [drained, pending, blocked]}}
    Topic:
      type: object
      required: [stored, delayed, shed, nextPosition]
      properties:
        stored: {type: integer}
        bytes: {type: integer}
        delayed: {type: integer}
        shed: {type: integer}
        nextPosition: {type: integer}
        appendedPerSecond: {type: number}
        full: {type: boolean, description: Present while the topic's max-size refuses senders.}
    TopicSummary:
      $ref: '#/components/schemas/Topic'
      required: [name, purged, pending]
      properties:
        name: {type: string}
        purged: {type: integer}
        pending: {type: object, description: The count for each cluster that has pending messages., additionalProperties: {type: integer}}
    TopicDelivery:
      $ref: '#/components/schemas/TopicSummary'
      required: [firstPosition, firstTime, clusters, subscriptions]
      properties:
        firstPosition: {type: [integer, 'null'], description: The position of the oldest stored message.}
        firstTime: {type: [integer, 'null'], description: Its publish time.}
        clusters:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/MessageCounts'
            required: [throughPosition, beforeTime]
            properties:
              throughPosition: {type: [integer, 'null'], description: No message up to and including this position is pending.}
              beforeTime: {type: integer, description: 'The publish time of the oldest pending message, or else the present time.'}
              replayed: {type: integer, description: The part of accepted that replays have added.}
        subscriptions:
          type: object
          description: At most 100, declared ones first. MQTT sessions are not listed.
          additionalProperties: {$ref: '#/components/schemas/Cursor'}
    Lag:
      type: object
      required: [lag, oldestMillis, missed]
      properties:
        lag: {type: integer, description: The stored messages that are not acknowledged. An upper bound for an MQTT session.}
        oldestMillis: {type: [integer, 'null'], description: How long the oldest of them has waited.}
        missed: {type: integer, description: 'The messages that were evicted, dropped, purged, lost or expired before their ack. An upper bound for an MQTT session.'}
    Cursor:
      $ref: '#/components/schemas/Lag'
      required: [position, declared]
      properties:
        position: {type: integer, description: Where a consumer reads on.}
        declared: {type: boolean, description: Whether the configuration lists this topic for the subscription.}
    Subscription:
      $ref: '#/components/schemas/Lag'
      required: [name, kind, consumers, expiresInMillis]
      properties:
        name: {type: string}
        kind: {type: string, enum: [declared, client, mqtt]}
        owner: {type: string, description: The named client that made it.}
        consumers: {type: integer, description: The connected consumers. A Kafka group with members counts as one.}
        expiresInMillis: {type: [integer, 'null'], description: 'Null if it is declared, or has a consumer.'}
    SubscriptionDetails:
      $ref: '#/components/schemas/Subscription'
      required: [topics]
      properties:
        topics: {type: object, additionalProperties: {$ref: '#/components/schemas/Cursor'}}
    Range:
      type: object
      description: The fields are absent if the range has no stored message.
      properties:
        firstPosition: {type: integer}
        lastPosition: {type: integer}
        firstTime: {type: integer, description: The publish time of the first message.}
    Store:
      type: object
      required: [usedBytes, freeBytes, maxBytes, error, fullInMillis]
      properties:
        usedBytes: {type: integer}
        freeBytes: {type: integer, description: The bytes that senders may add before they are refused.}
        maxBytes: {type: integer}
        nearlyFull: {type: boolean, description: At most a twentieth of what senders may fill is free.}
        fullInMillis: {type: [integer, 'null']}
        syncs: {type: integer}
        error: {type: [string, 'null']}
        damage: {type: array, items: {type: string}}
    Freshness:
      type: object
      required: [state]
      properties:
        state: {type: string, enum: [loading, live, offline, behind, stale, removed]}
        since: {type: integer}
        catchingUp: {type: boolean}
        rebuilding: {type: boolean}
        error: {type: string}
    Tables:
      type: object
      additionalProperties: {$ref: '#/components/schemas/Table'}
    Table:
      $ref: '#/components/schemas/Freshness'
      required: [topic]
      properties:
        topic: {type: string}
        cluster: {type: string}
        lacks: {type: integer, description: Messages that were trimmed before the table saw them.}
        mappingFailures: {type: integer}
        undecryptable: {type: integer}
        waitingForSchema: {type: integer, description: Messages that are set aside until their schemas can be fetched.}
        undecodable: {type: integer, description: 'Keys and values that were stored as they were, since they did not match their schemas.'}
        declared: {type: boolean, description: 'The table was declared by a request, and is not in the configuration.'}
        indexes: {type: object, description: The state of each indexed field., additionalProperties: {type: string, enum: [ready, building, unusable]}}
        settings: {type: object, additionalProperties: {type: string}}
    Sample:
      type: object
      required: [ageMillis, usedBytes, clusters]
      properties:
        ageMillis: {type: integer}
        usedBytes: {type: integer}
        clusters:
          type: object
          additionalProperties:
            type: object
            properties: {pending: {type: integer}, accepted: {type: integer}, delivered: {type: integer}}
