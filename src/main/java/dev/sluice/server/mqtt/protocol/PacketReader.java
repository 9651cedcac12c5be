package dev.sluice.server.mqtt.protocol;

import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.server.RequestMemory;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.mqtt.MqttMessageType;
import io.netty.handler.codec.mqtt.MqttReasonCodes;
import java.util.Arrays;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Splits one connection's bytes into packets, and keeps them until they have been handled. A large packet is read only
 * once memory is reserved for it. A PUBLISH packet that is over the limit is skipped, so that it can be answered.
 */
public final class PacketReader {
    /** A packet of up to this size is read without a reservation, so that a stalled client blocks no other. */
    public static final int SMALL_PACKET_BYTES = 16 << 10;

    /** The limit for all packets but PUBLISH. It is also the least limit for those. */
    public static final int MAX_CONTROL_PACKET_BYTES = 256 << 10;

    private static final int MAX_LENGTH_BYTES = 4;

    /** The most that Netty reads at a time. */
    public static final int MAX_READ_BYTES = 64 << 10;

    private static final byte[] NO_BYTES = {};

    private final MemoryBudget budget;
    private final Runnable onMemoryGranted;

    // The bytes from start to end have been received and not removed.
    private byte[] array = NO_BYTES;
    private int start;
    private int end;

    /** How many of those bytes {@link #removeIf} has seen already. */
    private int scannedBytes;

    private int incompleteLength;
    private @Nullable RequestMemory memory;
    private @Nullable Packet truncated;
    private int bytesToSkip;

    /** @param onMemoryGranted runs on any thread */
    public PacketReader(MemoryBudget budget, Runnable onMemoryGranted) {
        this.budget = budget;
        this.onMemoryGranted = onMemoryGranted;
    }

    /** Copies the bytes. */
    public void add(ByteBuf bytes) {
        int skipped = Math.min(bytesToSkip, bytes.readableBytes());
        bytesToSkip -= skipped;
        int count = bytes.readableBytes() - skipped;
        if (count > array.length - end) {
            moveToNewArray(size() + Math.max(count, Math.min(size(), SMALL_PACKET_BYTES)));
        }
        bytes.getBytes(bytes.readerIndex() + skipped, array, end, count);
        end += count;
    }

    /** Returns the first packet, or null while it is incomplete. */
    public @Nullable Packet first(int maxPublishBytes) {
        if (truncated != null) {
            return bytesToSkip == 0 ? truncated : null;
        }
        Packet packet = packetAt(start);
        if (packet == null || packet.end() <= end) {
            return packet;
        }
        incompleteLength = packet.length();
        boolean isPublish = packet.type() == MqttMessageType.PUBLISH;
        if (incompleteLength > Math.max(MAX_CONTROL_PACKET_BYTES, isPublish ? maxPublishBytes : 0)) {
            if (!isPublish || packet.qos() > 2 || maxPublishBytes == 0) {
                throw new DisconnectException(
                        MqttReasonCodes.Disconnect.PACKET_TOO_LARGE,
                        "a packet has " + incompleteLength + " bytes, and the limit is " + MAX_CONTROL_PACKET_BYTES);
            }
            startSkipping(packet);
        } else if (incompleteLength > SMALL_PACKET_BYTES) {
            reserve();
        }
        return null;
    }

    /** Returns null while the fixed header is incomplete. The packet's end may not have been received yet. */
    private @Nullable Packet packetAt(int offset) {
        if (offset < end && (array[offset] & 0xF0) == 0) {
            throw DisconnectException.malformed("no packet has the type 0");
        }
        int length = 0;
        for (int i = 0; offset + 1 + i < end; i++) {
            byte digit = array[offset + 1 + i];
            length |= (digit & 0x7F) << (7 * i);
            if (digit >= 0) {
                return new Packet(array, offset, offset + 2 + i, offset + 2 + i + length, false);
            }
            if (i + 1 == MAX_LENGTH_BYTES) {
                throw DisconnectException.malformed("its length has more than four bytes");
            }
        }
        return null;
    }

    /** Does nothing until the topic and the packet id have arrived. */
    private void startSkipping(Packet packet) {
        int afterTopicLength = packet.bodyStart() + Short.BYTES;
        if (afterTopicLength <= end
                && afterTopicLength + packet.unsignedShort(packet.bodyStart()) + Short.BYTES <= end) {
            // Only the id is needed, so the packet is kept with an empty topic.
            int id = packet.publishId();
            byte[] header = {array[start], 4, 0, 0, (byte) (id >> 8), (byte) id};
            truncated = new Packet(header, 0, 2, header.length, true);
            bytesToSkip = packet.end() - end;
            start = end;
        }
    }

    private void reserve() {
        if (memory == null) {
            memory = incompleteLength > RequestMemory.ORDINARY_BYTES
                    ? RequestMemory.reserveLarge(budget, incompleteLength, incompleteLength, onMemoryGranted)
                    : RequestMemory.reserve(budget, budget.requests(), incompleteLength, onMemoryGranted);
        }
        if (memory.isGranted() && !hasRoomForFirst() && Heap.makeRoomFor(incompleteLength)) {
            // The last read may bring further packets, for which a large one should not be copied.
            moveToNewArray(incompleteLength + Math.min(incompleteLength / 4, MAX_READ_BYTES));
        }
    }

    private boolean hasRoomForFirst() {
        return array.length - start >= incompleteLength;
    }

    /** Removes the packet that {@link #first} has returned. */
    public void remove(Packet first) {
        if (first.isTruncated()) {
            truncated = null;
        } else {
            start = Math.min(first.end(), end);
            scannedBytes = Math.max(0, scannedBytes - first.length());
        }
        releaseMemory();
    }

    /** Shows each complete packet to the handler once, and removes those for which it returns true. */
    public void removeIf(Predicate<Packet> handler) {
        int from = start + scannedBytes;
        for (Packet packet = packetAt(from); packet != null && packet.end() <= end; packet = packetAt(from)) {
            from = packet.end();
            boolean isHandled = handler.test(packet);
            if (from > end) {
                // The handler has called dropUnscanned.
                return;
            }
            if (!isHandled) {
                System.arraycopy(array, packet.start(), array, start + scannedBytes, packet.length());
                scannedBytes += packet.length();
            } else if (scannedBytes == 0) {
                releaseMemory();
            }
        }
        System.arraycopy(array, from, array, start + scannedBytes, end - from);
        end = start + scannedBytes + end - from;
    }

    /** Counts the complete PUBLISH packets that have not been removed, and that match. */
    public int countMessages(Predicate<Packet> filter) {
        int count = truncated != null && bytesToSkip == 0 && filter.test(truncated) ? 1 : 0;
        try {
            for (Packet packet = packetAt(start);
                    packet != null && packet.end() <= end;
                    packet = packetAt(packet.end())) {
                count += packet.type() == MqttMessageType.PUBLISH && filter.test(packet) ? 1 : 0;
            }
        } catch (DisconnectException malformed) {
            // What follows are no packets.
        }
        return count;
    }

    /** Drops all packets but those that {@link #removeIf} has seen and kept. */
    public void dropUnscanned() {
        end = start + scannedBytes;
    }

    /** Drops everything, and releases the memory. */
    public void clear() {
        array = NO_BYTES;
        start = end = scannedBytes = bytesToSkip = 0;
        truncated = null;
        releaseMemory();
    }

    private void releaseMemory() {
        if (memory != null) {
            memory.close();
            memory = null;
        }
    }

    /** Lets go of the array if most of it has been handled, so that an idle connection has none. */
    public void trim() {
        if (memory == null && size() <= array.length / 4 && array.length > 0) {
            moveToNewArray(size());
        }
    }

    private void moveToNewArray(int capacity) {
        array = capacity == 0 ? NO_BYTES : Arrays.copyOfRange(array, start, start + capacity);
        end -= start;
        start = 0;
    }

    private int size() {
        return end - start;
    }

    /** Returns the received bytes that no reservation covers. */
    public int unreservedBytes() {
        return hasReservedMemory() ? 0 : size();
    }

    /** Returns the reservation of the first packet, if it needed one. {@link #remove} closes it. */
    public @Nullable RequestMemory memory() {
        return memory;
    }

    /** Returns the length of the packet that has reserved memory. */
    public int reservedLength() {
        return incompleteLength;
    }

    public boolean hasReservedMemory() {
        return memory != null && memory.isGranted();
    }

    public boolean isWaitingForMemory() {
        return memory != null && !hasRoomForFirst();
    }

    /** Returns whether other requests wait for the memory that the first packet has reserved. */
    public boolean isMemoryWanted() {
        return memory != null && memory.isWanted();
    }
}
