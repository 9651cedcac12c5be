package dev.sluice.server.http.read;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.LocalId;
import dev.sluice.message.internal.MessageLineWriter;
import dev.sluice.message.internal.Page;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.server.http.format.MessageForm;
import dev.sluice.server.http.transport.ResponseBuffer;
import dev.sluice.server.http.transport.ResponsePart;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.MessageIds;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads and encodes the pages of one response, for the library or as lines of JSON. Not thread-safe. */
final class PageWriter {
    private final MessageIds ids;
    private final String topic;
    private final boolean binary;
    private final boolean preview;
    private final long until;
    private final ResponseBuffer out = new ResponseBuffer();
    private long remaining;

    PageWriter(MessageIds ids, ReadOptions options) {
        this.ids = ids;
        this.topic = options.topic();
        this.binary = options.binary();
        this.preview = options.preview();
        this.until = options.until();
        this.remaining = options.limit();
    }

    /** Tells the library where the read starts, and any reader that the store never had the message that it named. */
    void addStart(long position, @Nullable LocalId unknownId) {
        if (binary) {
            out.add(WireFormat.writeVersion(new ByteWriter()).toArray());
            addBinary(new Page(position, position, position, List.of()), unknownId);
        } else if (unknownId != null) {
            out.add(new Json()
                    .put(
                            "gap",
                            new Json().put("unknownId", unknownId.toString()).put("nextPosition", position)));
        }
    }

    /** Shows the client that the agent is alive, and lets the agent notice a client that is gone. */
    void addHeartbeat(long position) {
        if (binary) {
            addBinary(new Page(position, position, position, List.of()), null);
        } else {
            out.add(new byte[] {'\n'});
        }
    }

    void addGap(long first, long end) {
        add(new Page(first, end, end, List.of()), List.of());
    }

    /**
     * Returns what has been added, or else the reader's next page, or null at the end of the response.
     *
     * @param onMessages is told the position after the page's last message
     */
    @Nullable
    ResponsePart read(LogReader reader, LongConsumer onMessages) {
        while (out.isEmpty()) {
            long before = reader.position();
            if (remaining == 0 || before >= until) {
                return null;
            }
            List<List<String>> pending = new ArrayList<>();
            Page page = reader.next(remaining, until, binary ? null : pending);
            if (page.next() == before) {
                break;
            }
            add(page, pending);
            List<StoredMessage> messages = page.messages();
            remaining -= messages.size();
            if (!messages.isEmpty()) {
                onMessages.accept(messages.get(messages.size() - 1).getPosition() + 1);
            }
        }
        return out.take();
    }

    private void add(Page page, List<List<String>> pending) {
        if (binary) {
            addBinary(page, null);
            return;
        }
        if (page.hasGap()) {
            Json gap = new Json()
                    .put("firstPosition", page.gapStart())
                    .put("lastPosition", page.gapEnd() - 1)
                    .put("lastId", ids.idAt(topic, page.gapEnd() - 1).toString());
            out.add(new Json().put("gap", gap));
        }
        out.addLines(json -> {
            MessageLineWriter lines = new MessageLineWriter(json);
            for (int i = 0; i < page.messages().size(); i++) {
                List<String> clusters = pending.get(i);
                clusters.replaceAll(TopicState::displayName);
                if (preview) {
                    toPreview(page.messages().get(i), clusters).writeLine(json);
                } else {
                    lines.write(page.messages().get(i), clusters);
                }
            }
        });
    }

    private static Json toPreview(StoredMessage message, List<String> pending) {
        Json object = new Json().put("position", message.getPosition()).put("id", message.getId());
        return MessageForm.PREVIEW
                .addFields(message, object)
                .put("publishTime", message.getPublishTime())
                .put("pending", pending.isEmpty() ? null : pending);
    }

    private void addBinary(Page page, @Nullable LocalId unknownId) {
        out.add(WireFormat.encode(page.withIds(page.next() == 0 ? null : ids.idAt(topic, page.next() - 1), unknownId)));
    }

    ResponsePart take() {
        return out.take();
    }
}
