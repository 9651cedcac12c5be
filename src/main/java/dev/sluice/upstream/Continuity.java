package dev.sluice.upstream;

/** How the topic that a rebuild has read relates to the one that the mirror's old rows came from. */
public enum Continuity {
    /** The topic has migrated to another cluster, which may never have had the keys that it lacks. */
    MIGRATED,
    /** It is the same topic, and it loses a key only by a delete. So a key that it lacks has been deleted. */
    COMPLETE,

    /** It is the same topic, but retention may have removed keys that nobody has deleted. */
    TRIMMED,

    /** It is another topic of that name, or nothing shows that it is the same one. */
    NEW_TOPIC
}
