package dev.sluice.server.http;

import dev.sluice.intake.ImportOptions;
import dev.sluice.intake.ImportRequest;
import dev.sluice.intake.ImportResult;
import dev.sluice.intake.Intake;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Names;
import dev.sluice.server.ConnectionMemory;
import dev.sluice.server.http.transport.Channels;
import dev.sluice.server.http.transport.ResponsePart;
import dev.sluice.server.http.transport.ResponseStream;
import dev.sluice.store.Store;
import dev.sluice.store.backup.BackupArchive;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Handles the requests that import an export, and that download a backup. */
final class StoreRequests {

    private final Store store;
    private final Intake intake;
    private final BodyReader bodyReader;

    StoreRequests(Store store, Intake intake, BodyReader bodyReader) {

        this.store = store;
        this.intake = intake;
        this.bodyReader = bodyReader;
    }

    void importLines(Exchange exchange) {
        QueryParameters query = exchange.query();
        ImportOptions options = new ImportOptions(
                ImportOptions.parseClusters(query.text("clusters").orElse("")),
                query.text("source").map(name -> Names.check("source", name)).orElse(null),
                Math.max(1, Math.min(query.number("firstLine").orElse(1L), Long.MAX_VALUE / 16)));
        query.rejectUnknown();
        exchange.replyWhen(
                bodyReader.read(exchange, (body, length, memory) -> {
                    ImportRequest request = intake.beginImport(options);
                    request.read(body, length, bytes -> memory.require(length + bytes));
                    CompletableFuture<ImportResult> stored = request.commit();
                    memory.keepUntilStored(stored, request::whenWritten, request.memoryBytes());
                    return stored;
                }),
                StoreRequests::toJson);
    }

    private static Json toJson(ImportResult result) {
        return new Json()
                .put("imported", result.imported())
                .put("pending", result.pending())
                .put("duplicates", result.duplicates())
                .put("skipped", result.skipped())
                .put("progressUnknown", result.progressUnknown())
                .put("outOfOrder", result.outOfOrder())
                .put("endsExport", result.endsExport());
    }

    void backUp(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.onResult(exchange.onWorker(store.backups()::start), archive -> {
            if (archive.isEmpty()) {
                throw new ProblemException(409, "another backup is running");
            }
            exchange.stream(BackupArchive.MEDIA_TYPE, new BackupStream(exchange, archive.get()));
        });
    }

    /** A backup keeps files on disk that the store has deleted, so it ends if its client stops reading. */
    private static final class BackupStream implements ResponseStream {
        private static final long MAX_IDLE_MILLIS = 120_000;

        private final Exchange exchange;
        private final BackupArchive archive;
        private final AtomicBoolean advanced = new AtomicBoolean(true);

        BackupStream(Exchange exchange, BackupArchive archive) {
            this.exchange = exchange;
            this.archive = archive;
        }

        @Override
        public @Nullable ResponsePart next() {
            advanced.set(true);
            byte[] piece = archive.next(PART_BYTES);
            if (piece == null) {
                // The client may start the next backup as soon as this one has ended.
                archive.close();
                return null;
            }
            ResponsePart part = new ResponsePart();
            part.add(ByteBuffer.wrap(piece));
            return part;
        }

        @Override
        public long heartbeatMillis() {
            return MAX_IDLE_MILLIS;
        }

        @Override
        public void onHeartbeat() {
            if (!advanced.getAndSet(false)) {
                ConnectionMemory.abort(Channels.of(exchange.request().connection()));
            }
        }

        @Override
        public void close() {
            var unused = exchange.onWorker(Executors.callable(archive::close));
        }
    }
}
