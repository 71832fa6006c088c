package dev.berth.ledger;

/** What may name a cluster. Context names such as EKS's ARNs do. */
public final class ClusterNames {
    public static final String RULE = "1 to 253 characters, none of them a control character";

    private ClusterNames() {}

    public static boolean isValid(String name) {
        return !name.isBlank() && name.length() <= 253 && name.chars().noneMatch(Character::isISOControl);
    }
}
