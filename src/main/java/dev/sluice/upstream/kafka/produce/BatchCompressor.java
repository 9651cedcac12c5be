package dev.sluice.upstream.kafka.produce;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.EncodingBuffers;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.utils.ByteBufferOutputStream;

/** Compresses the records of a batch, and leaves room for the batch's header before them. */
final class BatchCompressor {
    private static final int HEADER_BYTES = DefaultRecordBatch.RECORD_BATCH_OVERHEAD;

    private final ClusterSettings cluster;

    BatchCompressor(ClusterSettings cluster) {
        this.cluster = cluster;
    }

    byte[] compress(CompressionType type, ByteWriter records, EncodingBuffers buffers) {
        if (type == CompressionType.ZSTD) {
            // Kafka's own zstd stream would set up a new context for each batch.
            return buffers.compressWithZstd(records, level(type, EncodingBuffers.DEFAULT_ZSTD_LEVEL), HEADER_BYTES);
        }
        Compression codec =
                switch (type) {
                    case GZIP ->
                        Compression.gzip()
                                .level(level(type, type.defaultLevel()))
                                .build();
                    case LZ4 ->
                        Compression.lz4()
                                .level(level(type, type.defaultLevel()))
                                .build();
                    default -> Compression.of(type).build();
                };
        ByteBufferOutputStream batch =
                new ByteBufferOutputStream(HEADER_BYTES + records.size() / (type == CompressionType.NONE ? 1 : 4));
        batch.position(HEADER_BYTES);
        try (OutputStream out = codec.wrapForOutput(batch, RecordBatch.MAGIC_VALUE_V2)) {
            out.write(records.array(), 0, records.size());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        byte[] bytes = batch.buffer().array();
        return bytes.length == batch.position() ? bytes : Arrays.copyOf(bytes, batch.position());
    }

    private int level(CompressionType type, int fallback) {
        return (int) ProducerSettings.number(cluster, "compression." + type.name + ".level", fallback);
    }
}
