package dev.berth.ledger.client;

/** A cluster's name and its kube-system UID. The first UID to be seen under a name owns that name. */
public record ClusterId(String name, String uid) {}
