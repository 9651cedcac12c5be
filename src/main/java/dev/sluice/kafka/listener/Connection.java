package dev.sluice.kafka.listener;

import io.netty.buffer.ByteBuf;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.impl.NetSocketInternal;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jboss.logging.Logger;

/** One client's socket. Requests are taken in while earlier ones wait for their sync, and are answered in order. */
final class Connection {
    private static final Logger LOG = Logger.getLogger(Connection.class);
    private static final int MAX_UNANSWERED = 1_024;

    /** How long a client may take to log in, or to send a request that has its memory. */
    private static final long PATIENCE_TICKS = 30_000 / Broker.TICK_MILLIS;

    private final Broker broker;
    private final NetSocketInternal socket;
    private final Frames frames;
    private final Conversation conversation;
    private final ArrayDeque<CompletableFuture<Reply>> replies = new ArrayDeque<>();
    private int stalledTicks;
    private boolean closed;
    private boolean finished;

    Connection(Broker broker, NetSocketInternal socket) {
        this.broker = broker;
        this.socket = socket;
        this.frames = new Frames(broker.memory, () -> broker.loop.execute(this::advance));
        this.conversation = new Conversation(broker, socket.localAddress(), socket.remoteAddress());
    }

    void start(Runnable onClosed) {
        // The usual handler would copy each buffer, and read a megabyte further after it is paused.
        socket.messageHandler(bytes -> receive((ByteBuf) bytes));
        socket.drainHandler(unused -> broker.loop.execute(this::advance));
        socket.exceptionHandler(error -> socket.close());
        socket.closeHandler(unused -> {
            closed = true;
            onClosed.run();
            broker.loop.execute(this::advance);
        });
    }

    void tick() {
        if (conversation.isLoggedIn() && !frames.holdsRoom()) {
            stalledTicks = 0;
        } else if (++stalledTicks > PATIENCE_TICKS) {
            complain(conversation.isLoggedIn() ? "its request came too slowly" : "it did not log in");
            finish();
        }
    }

    private void receive(ByteBuf bytes) {
        frames.add(bytes);
        advance();
    }

    /** Does all that can be done now. While a request cannot be taken, the socket is not read, and TCP does the rest. */
    private void advance() {
        do {
            answer();
        } while (takesMore() && take());
        boolean needsBytes = takesMore() && !frames.waitsForRoom();
        // With acks=0 a sender may hang up long before its last request has had its turn.
        if (finished || (closed && needsBytes)) {
            finish();
        } else if (!closed) {
            socket.channelHandlerContext().channel().config().setAutoRead(needsBytes);
        }
    }

    /** A reply that is ready and cannot be sent yet takes memory too, so none may pile up behind it. */
    private boolean takesMore() {
        return !finished
                && replies.size() < MAX_UNANSWERED
                && (replies.isEmpty() || !replies.getLast().isDone())
                && (closed || !socket.writeQueueFull());
    }

    /** Takes the next request in, and says whether there was one. */
    private boolean take() {
        try {
            Frames.Frame frame = frames.next(conversation.maxRequestBytes());
            if (frame == null) {
                return false;
            }
            if (conversation.isLoggedIn()) {
                stalledTicks = 0;
            }
            replies.add(serve(frame));
        } catch (Breach breach) {
            complain(String.valueOf(breach.getMessage()));
            replies.add(Reply.HANG_UP.atOnce());
        }
        return true;
    }

    private CompletableFuture<Reply> serve(Frames.Frame frame) {
        CompletableFuture<Reply> reply;
        try {
            reply = conversation.hear(frame);
        } catch (RuntimeException | Error e) {
            // A codec reports some failures as errors, and the share must be released whatever happens.
            reply = CompletableFuture.failedFuture(e);
        }
        broker.memory.arrays.give(frame.bytes().array());
        CompletableFuture<Reply> certain = reply.exceptionally(this::giveUp);
        if (certain.isDone()) {
            frame.share().release();
        } else {
            var unused = certain.thenRun(() -> {
                frame.share().release();
                advance();
            });
        }
        return certain;
    }

    private Reply giveUp(Throwable error) {
        if (error instanceof Breach) {
            complain(String.valueOf(error.getMessage()));
        } else {
            LOG.error("A Kafka request failed", error);
        }
        return Reply.HANG_UP;
    }

    private void answer() {
        while (!replies.isEmpty() && replies.getFirst().isDone()) {
            Reply reply = replies.removeFirst().join();
            ByteBuffer bytes = reply.bytes();
            if (bytes != null && !closed && !finished) {
                socket.write(Buffer.buffer(Integer.BYTES + bytes.remaining())
                        .appendInt(bytes.remaining())
                        .appendBytes(bytes.array(), bytes.position(), bytes.remaining()));
            }
            finished |= reply.isLast();
        }
    }

    private void finish() {
        finished = true;
        frames.discard();
        socket.close();
    }

    private void complain(String reason) {
        broker.complaints.about(socket.remoteAddress(), reason);
    }
}
