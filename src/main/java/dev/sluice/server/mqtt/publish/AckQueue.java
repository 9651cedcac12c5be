package dev.sluice.server.mqtt.publish;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.mqtt.MqttMessageType;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One connection's acknowledgements, each of which waits for its write and for all earlier ones. */
final class AckQueue {
    /** Consecutive packets that wait for the same write, or for none. */
    static final class Run {
        final @Nullable PendingWrite write;

        /** The messages at QoS 0, which are not acknowledged. */
        int unacknowledged;

        /** For each acknowledgement: the packet's type, the reason code, and in the lower half the packet id. */
        private int[] acks = new int[2];

        private int size;
        private @Nullable Run next;

        private Run(@Nullable PendingWrite write) {
            this.write = write;
        }

        int size() {
            return size;
        }

        int packetId(int index) {
            return acks[index] & 0xFFFF;
        }

        MqttMessageType type(int index) {
            return MqttMessageType.valueOf(acks[index] >> 24);
        }

        /**
         * Writes the packets one behind the other. Netty's encoder would take a buffer and a promise for each.
         *
         * @param refusal the reason code for all of them, or 0 to send their own
         */
        void writeTo(ByteBuf out, boolean hasReasonCodes, byte refusal) {
            for (int i = 0; i < size; i++) {
                int type = acks[i] >> 24;
                byte code = refusal != 0 ? refusal : (byte) (acks[i] >> 16);
                boolean hasCode = hasReasonCodes && code != 0;
                out.writeInt((type << 28) | ((hasCode ? 3 : 2) << 16) | packetId(i));
                if (hasCode) {
                    out.writeByte(code);
                }
            }
        }
    }

    private final Runnable onWriteFinished;

    // The runs link to each other, because thousands of connections each have a queue that is mostly empty.
    private @Nullable Run first;
    private @Nullable Run last;
    private int weight;
    private boolean hasFailedWrite;

    AckQueue(Runnable onWriteFinished) {
        this.onWriteFinished = onWriteFinished;
    }

    void add(@Nullable PendingWrite write, MqttMessageType type, byte reasonCode, int packetId) {
        Run run = runFor(write);
        if (run.size == run.acks.length) {
            run.acks = Arrays.copyOf(run.acks, 4 * run.size);
        }
        run.acks[run.size++] = (type.value() << 24) | ((reasonCode & 0xFF) << 16) | packetId;
        weight++;
    }

    /** Adds a message at QoS 0, for which the connection's will must wait. */
    void addUnacknowledged(PendingWrite write) {
        runFor(write).unacknowledged++;
        write.unacknowledged++;
    }

    private Run runFor(@Nullable PendingWrite write) {
        if (last != null && last.write == write) {
            return last;
        }
        Run run = new Run(write);
        if (last == null) {
            first = run;
        } else {
            last.next = run;
        }
        last = run;
        weight++;
        if (write != null) {
            write.addListener(() -> {
                hasFailedWrite |= write.state() == PendingWrite.State.FAILED;
                onWriteFinished.run();
            });
        }
        return run;
    }

    /** Removes the first run, unless its write is pending. */
    @Nullable
    Run poll() {
        Run run = first;
        if (run == null || (run.write != null && !run.write.isFinished())) {
            return null;
        }
        weight -= run.size + 1;
        first = run.next;
        last = first == null ? null : last;
        return run;
    }

    /** Returns whether the PUBACK for this id has yet to be sent. */
    boolean hasPuback(int packetId) {
        int wanted = (MqttMessageType.PUBACK.value() << 24) | packetId;
        for (Run run = first; run != null; run = run.next) {
            for (int i = 0; i < run.size; i++) {
                if (run.acks[i] == wanted) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Returns the number of acknowledgements and of runs, which together determine the queue's memory. */
    int weight() {
        return weight;
    }

    /** Returns whether any write has failed, even one whose run still waits for earlier ones. */
    boolean hasFailedWrite() {
        return hasFailedWrite;
    }

    boolean waitsForRoom() {
        return first != null && first.write != null && first.write.state() == PendingWrite.State.WAITING_FOR_ROOM;
    }

    boolean isEmpty() {
        return first == null;
    }
}
