package dev.berth.scheduler.bind;

/** Something that the pod needs cannot be had on the reserved node after all. */
final class Lost extends Exception {
    private static final long serialVersionUID = 1;

    private Lost(String message) {
        super(message);
    }

    static Lost volume(String claim, String what) {
        return new Lost("the volume claim " + claim + " " + what);
    }

    static Lost claim(String claim, String what) {
        return new Lost("the resource claim " + claim + " " + what);
    }
}
