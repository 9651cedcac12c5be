package example;

import dev.sluice.client.MessageId;
import dev.sluice.client.Producer;
import dev.sluice.client.Reader;
import dev.sluice.client.SluiceClient;
import dev.sluice.client.SluiceException;
import dev.sluice.message.StoredMessage;

/** Sends two readings to the agent at SLUICE_URL, and reads them back. */
public final class Oven {
    private Oven() {}

    public static void main(String[] args) throws SluiceException {
        try (SluiceClient client = SluiceClient.builder().build()) {
            Producer producer =
                    client.newProducer().topic("readings").producerName("oven").create();
            producer.newMessage()
                    .key("oven-1")
                    .value("230")
                    .property("unit", "C")
                    .send();
            producer.newMessage()
                    .key("oven-2")
                    .value("180")
                    .property("unit", "C")
                    .send();

            Reader reader = client.newReader()
                    .topic("readings")
                    .startMessageId(MessageId.earliest)
                    .create();
            while (reader.hasMessageAvailable()) {
                StoredMessage message = reader.readNext();
                System.out.println(message.getKey() + " " + message.getText() + message.getProperty("unit"));
            }
        }
    }
}
