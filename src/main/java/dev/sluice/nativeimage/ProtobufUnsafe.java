package dev.sluice.nativeimage;

import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import java.lang.reflect.Field;

/** Makes protobuf-java use its plain code, instead of reflection and direct access to memory. */
@TargetClass(className = "com.google.protobuf.UnsafeUtil")
final class ProtobufUnsafe {
    @Substitute
    static boolean supportsUnsafeArrayOperations() {
        return false;
    }

    @Substitute
    static boolean supportsUnsafeByteBufferOperations() {
        return false;
    }

    @Substitute
    static long fieldOffset(Field field) {
        return -1;
    }

    private ProtobufUnsafe() {}
}
