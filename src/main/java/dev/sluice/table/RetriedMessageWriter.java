package dev.sluice.table;

import dev.sluice.store.state.Row;
import dev.sluice.table.decode.TableDecoder;
import dev.sluice.table.decode.WaitingMessages;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Stores the messages of one table whose schemas have arrived late, if the store has room for their rows. */
record RetriedMessageWriter(TableState state, RowQuota quota) implements TableDecoder.Target {
    @Override
    public Optional<String> apply(WaitingMessages from, List<TableDecoder.Retried> messages) {
        long bytes = messages.stream()
                .map(TableDecoder.Retried::decoded)
                .filter(Objects::nonNull)
                .mapToLong(Row::heapBytes)
                .sum();
        if (bytes > 0 && !quota.admitsCopy(state, bytes)) {
            return Optional.of(quota.fullReason());
        }
        state.applyRetried(from, messages);
        if (!messages.isEmpty()) {
            save();
        }
        return Optional.empty();
    }

    @Override
    public void save() {
        state.save().join();
    }
}
