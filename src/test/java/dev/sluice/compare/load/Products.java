package dev.sluice.compare.load;

import java.util.HexFormat;
import java.util.SplittableRandom;

/** The rows of a shop's catalogue: 200 bytes of JSON each, with distinct keys and barcodes, both in random order. */
public final class Products {
    public static final int CATEGORIES = 50;

    private static final int BYTES = 200;

    private Products() {}

    public static String key(int index) {
        return "product-" + HexFormat.of().toHexDigits(scramble(index));
    }

    public static String barcode(int index) {
        return Long.toString(4_000_000_000_000L + Integer.toUnsignedLong(scramble(~index)));
    }

    public static String value(int index) {
        SplittableRandom random = new SplittableRandom(index);
        String open = "{\"name\":\"Article " + Long.toString(random.nextLong() >>> 12, 36)
                + "\",\"barcode\":\"" + barcode(index)
                + "\",\"category\":\"aisle-" + random.nextInt(CATEGORIES)
                + "\",\"price\":" + random.nextInt(10, 10_000) / 100.0
                + ",\"stock\":" + random.nextInt(500)
                + ",\"supplier\":\"supplier-" + random.nextInt(2_000)
                + "\",\"updated\":" + (1_800_000_000_000L + index)
                + ",\"note\":\"" + HexFormat.of().toHexDigits(random.nextLong());
        return open + "-".repeat(BYTES - 2 - open.length()) + "\"}";
    }

    /** A one-to-one mapping without a visible pattern. */
    private static int scramble(int index) {
        int mixed = index * 0x9E3779B1;
        mixed = (mixed ^ (mixed >>> 15)) * 0x2C1B3C6D;
        return mixed ^ (mixed >>> 13);
    }
}
