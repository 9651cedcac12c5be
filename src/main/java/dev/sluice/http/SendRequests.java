package dev.sluice.http;

import dev.sluice.intake.Intake;
import dev.sluice.intake.Receipt;
import dev.sluice.intake.Submission;
import dev.sluice.message.ByteReader;
import dev.sluice.message.Input;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Json;
import dev.sluice.message.Lines;
import dev.sluice.message.Message;
import dev.sluice.message.MessageCodec;
import dev.sluice.message.MessageObjects;
import dev.sluice.message.NamedFields;
import dev.sluice.message.Names;
import dev.sluice.message.Text;
import dev.sluice.message.Wire;
import dev.sluice.store.DelayId;
import io.vertx.core.http.HttpHeaders;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Sending, and the marks of producers. */
final class SendRequests {
    private interface Format {
        void read(byte[] body, int length, NamedFields fields, Submission into);
    }

    private final Intake intake;
    private final Bodies bodies = new Bodies();

    SendRequests(Intake intake) {
        this.intake = intake;
    }

    void sendBody(Exchange exchange) {
        Optional<String> split = exchange.query().text("split");
        if (split.isPresent() && !split.get().equals("lines")) {
            throw new InvalidMessageException("split", Text.quote(split.get()) + " is not known; use split=lines");
        }
        send(exchange, split.isPresent() ? SendRequests::readLines : SendRequests::readWhole);
    }

    void sendMessages(Exchange exchange) {
        boolean binary = exchange.names(HttpHeaders.CONTENT_TYPE, Wire.MEDIA_TYPE);
        send(exchange, binary ? SendRequests::readBatch : SendRequests::readObjects);
    }

    private void send(Exchange exchange, Format format) {
        String topic = Names.check("topic", exchange.pathText(0));
        Query query = exchange.query();
        Optional<Long> previous = query.number("previousSequenceId");
        Optional<String> session = query.text("session");
        Optional<Long> requestNumber = query.number("request");
        NamedFields fields = query.fields();
        if (fields.has("value")) {
            throw new InvalidMessageException("value", "belongs in the body");
        }
        if (session.isPresent() != requestNumber.isPresent()) {
            throw new InvalidMessageException("session", "and request go together");
        }
        exchange.replyWhen(
                bodies.read(exchange, (body, length) -> {
                    Submission submission = intake.begin(topic, length);
                    previous.ifPresent(submission::after);
                    session.ifPresent(name -> submission.inSession(name, requestNumber.orElseThrow()));
                    try {
                        format.read(body, length, fields, submission);
                    } catch (InvalidMessageException e) {
                        throw Problem.of(e).with("index", submission.count());
                    }
                    return submission.commit();
                }),
                SendRequests::describe);
    }

    private static void readWhole(byte[] body, int length, NamedFields fields, Submission into) {
        into.add(fields.with(ByteBuffer.wrap(body, 0, length)));
    }

    private static void readLines(byte[] body, int length, NamedFields fields, Submission into) {
        Lines lines = new Lines(Input.of(body, length));
        try {
            for (ByteBuffer line = lines.next(); line != null; line = lines.next()) {
                into.add(fields.with(line));
            }
        } catch (InvalidMessageException e) {
            throw e.atLine(lines.number());
        }
    }

    private static void readObjects(byte[] body, int length, NamedFields fields, Submission into) {
        MessageObjects objects = new MessageObjects(Input.of(body, length), fields);
        try {
            for (Message message = objects.next(); message != null; message = objects.next()) {
                into.add(message);
            }
        } catch (InvalidMessageException e) {
            throw e.atLine(objects.line());
        }
    }

    private static void readBatch(byte[] body, int length, NamedFields fields, Submission into) {
        if (!fields.isEmpty()) {
            throw new InvalidMessageException(
                    null, "a binary batch holds all of its fields, and takes none from the query");
        }
        ByteReader in = new ByteReader(body, 0, length);
        Wire.checkVersion(in.fixed(1));
        MessageCodec.readAll(in, into::add);
    }

    private static Json describe(Receipt receipt) {
        Json answer = new Json()
                .put("accepted", receipt.duplicate() ? 0 : receipt.count())
                .put("duplicates", receipt.duplicate() ? receipt.count() : 0)
                .put("time", receipt.time());
        if (receipt.appended() > 0) {
            answer.put("firstPosition", receipt.firstPosition());
            answer.put("lastPosition", receipt.firstPosition() + receipt.appended() - 1);
        }
        if (!receipt.runs().isEmpty()) {
            Iterator<DelayId> ids = receipt.delayIds().iterator();
            List<Object> perMessage = new ArrayList<>();
            for (int i = 0; i < receipt.count(); i++) {
                perMessage.add(receipt.delayed().get(i) ? ids.next().toString() : Json.NULL);
            }
            answer.put("delayed", receipt.count() - receipt.appended()).put("delayedIds", perMessage);
        }
        return answer;
    }

    void readMark(Exchange exchange) {
        exchange.query().refuseOthers();
        OptionalLong mark = intake.mark(exchange.pathText(0), exchange.pathText(1));
        exchange.reply(new Json().put("mark", mark.orElse(Message.UNSET)));
    }

    void resetMark(Exchange exchange) {
        exchange.query().refuseOthers();
        exchange.replyWhen(
                intake.resetMark(exchange.pathText(0), exchange.pathText(1)), known -> new Json().put("reset", known));
    }
}
