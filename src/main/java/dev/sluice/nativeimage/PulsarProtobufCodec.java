package dev.sluice.nativeimage;

import com.oracle.svm.core.annotate.Alias;
import com.oracle.svm.core.annotate.RecomputeFieldValue;
import com.oracle.svm.core.annotate.TargetClass;

/**
 * Pulsar's Protobuf codec accesses memory directly, at offsets that it computes while the binary is built. Objects have
 * another layout in the binary, so those offsets would corrupt the heap.
 */
@TargetClass(className = "org.apache.pulsar.common.api.proto.LightProtoCodec")
final class PulsarProtobufCodec {
    @Alias
    @RecomputeFieldValue(kind = RecomputeFieldValue.Kind.ArrayBaseOffset, declClass = byte[].class, isFinal = true)
    static long BYTE_ARRAY_BASE_OFFSET;

    /** When this is false, the codec does not access the fields of strings. */
    @Alias
    @RecomputeFieldValue(kind = RecomputeFieldValue.Kind.Reset, isFinal = true)
    static boolean COMPACT_STRINGS;

    private PulsarProtobufCodec() {}
}
