package dev.sluice.upstream;

/** Recognizes TLS on a connection that expects another protocol. */
public final class TlsRecords {
    private static final int FIRST_TYPE = 20;
    private static final int LAST_TYPE = 23;
    private static final int MAJOR_VERSION = 3;

    private TlsRecords() {}

    /** A TLS record begins with its type and the major version. The two bytes are given in big-endian order. */
    public static boolean isRecordStart(int firstTwoBytes) {
        int type = firstTwoBytes >>> 8;
        return type >= FIRST_TYPE && type <= LAST_TYPE && (firstTwoBytes & 0xFF) == MAJOR_VERSION;
    }
}
