package dev.berth.core.select;

import static java.util.Objects.requireNonNullElse;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.berth.core.Limits;
import dev.berth.schemas.Device;
import dev.cel.bundle.Cel;
import dev.cel.bundle.CelFactory;
import dev.cel.common.CelAbstractSyntaxTree;
import dev.cel.common.CelOptions;
import dev.cel.common.CelValidationException;
import dev.cel.common.types.MapType;
import dev.cel.common.types.SimpleType;
import dev.cel.extensions.CelExtensions;
import dev.cel.parser.CelStandardMacro;
import dev.cel.runtime.CelEvaluationException;
import dev.cel.runtime.CelRuntime;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One selector: compiled once, and evaluated once for each kind of device. Thread-safe. */
public final class CelSelector {
    static final String VARIABLE = "device";

    private static final int SELECTORS_KEPT = 1024;
    private static final int ANSWERS_KEPT = 200_000;
    private static final int ERROR_CHARS_MAX = 120;

    /** {@code steps} is what the evaluation cost, the first time. With an error it does not match. */
    public record Answer(boolean matches, @Nullable String error, int steps) {}

    private record Question(CelSelector selector, List<@Nullable Object> kind) {}

    private static final Cel CEL = CelFactory.plannerCelBuilder()
            .setOptions(CelOptions.current()
                    .enableHeterogeneousNumericComparisons(true)
                    .comprehensionMaxIterations(Limits.SELECTOR_STEPS)
                    .build())
            .setStandardMacros(CelStandardMacro.STANDARD_MACROS)
            .addVar(VARIABLE, MapType.create(SimpleType.STRING, SimpleType.DYN))
            .addCompilerLibraries(
                    CelExtensions.bindings(),
                    CelExtensions.optional(),
                    KubernetesFunctions.TEXTS,
                    CelExtensions.sets(),
                    CelExtensions.comprehensions(),
                    KubernetesFunctions.LISTS)
            .addRuntimeLibraries(
                    CelExtensions.optional(),
                    KubernetesFunctions.TEXTS,
                    CelExtensions.sets(),
                    CelExtensions.comprehensions(),
                    KubernetesFunctions.LISTS)
            .addFunctions(KubernetesFunctions.all())
            .build();

    private static final LoadingCache<String, CelSelector> COMPILED =
            CacheBuilder.newBuilder().maximumSize(SELECTORS_KEPT).build(CacheLoader.from(CelSelector::new));
    private static final com.google.common.cache.Cache<Question, Answer> ANSWERS =
            CacheBuilder.newBuilder().maximumSize(ANSWERS_KEPT).build();

    private record Compiled(CelRuntime.Program program, DeviceKinds kinds, Set<Long> multiplied) {}

    private @Nullable Compiled compiled;
    private @Nullable String compileError;

    private CelSelector(String expression) {
        try {
            CelAbstractSyntaxTree ast = CEL.check(
                            KubernetesFunctions.guarded(CEL.parse(expression).getAst()))
                    .getAst();
            compiled = new Compiled(CEL.createProgram(ast), new DeviceKinds(ast), Meter.multipliedIn(ast));
        } catch (CelValidationException e) {
            compileError = brief(e.getErrors().get(0).getMessage());
        } catch (CelEvaluationException e) {
            compileError = brief(e.getMessage());
        }
    }

    public static CelSelector of(String expression) {
        return COMPILED.getUnchecked(expression);
    }

    public Answer test(Device device) {
        if (compiled == null) {
            return new Answer(false, compileError, 0);
        }
        Question question = new Question(this, compiled.kinds().of(device));
        Answer answer = ANSWERS.getIfPresent(question);
        if (answer == null) {
            answer = evaluate(compiled, device);
            ANSWERS.put(question, answer);
        }
        return answer;
    }

    private static Answer evaluate(Compiled compiled, Device device) {
        Meter meter = new Meter(compiled.multiplied());
        Object result = null;
        String error = "the result is not true or false";
        try {
            result = compiled.program().trace(Map.of(VARIABLE, DeviceView.of(device)), meter::count);
        } catch (CelEvaluationException | RuntimeException e) {
            error = brief(e.getMessage());
        }
        // Asked whatever the result, since || and && absorb the error of one side.
        if (meter.isSpent()) {
            return new Answer(false, "it takes over " + Limits.SELECTOR_STEPS + " steps", Limits.SELECTOR_STEPS);
        }
        return result instanceof Boolean matches
                ? new Answer(matches, null, meter.steps())
                : new Answer(false, error, meter.steps());
    }

    private static String brief(@Nullable String message) {
        String text = requireNonNullElse(message, "unknown error")
                .replaceFirst("^evaluation error( at \\S+)?: ", "")
                .replaceAll("[^\\p{Print}]", "?")
                .replaceFirst("\\.$", "");
        return text.length() > ERROR_CHARS_MAX ? text.substring(0, ERROR_CHARS_MAX) + "..." : text;
    }
}
