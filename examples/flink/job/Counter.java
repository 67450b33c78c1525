import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.ParameterTool;

/**
 * Counts the numbers 0, 1, 2 and so on by their remainder modulo four. For each it appends the line
 * "VERSION NUMBER COUNT" to a file that has the job's name. The file is outside Flink's
 * checkpoints, so it shows whatever is lost or replayed.
 *
 * <p>Arguments: --output DIRECTORY --version VERSION. A bad version has "--crash open", which
 * fails every start, or "--crash later", which fails after ten numbers. "--name NAME" makes the job
 * choose its own name.
 */
public class Counter extends KeyedProcessFunction<Long, Long, Long> {
    private final String output;
    private final String version;
    private final String crash;
    private transient ValueState<Long> count;
    private transient Path file;
    private transient int numbersSinceStart;

    Counter(ParameterTool arguments) {
        output = arguments.getRequired("output");
        version = arguments.getRequired("version");
        crash = arguments.get("crash", "never");
    }

    public static void main(String[] args) throws Exception {
        var arguments = ParameterTool.fromArgs(args);
        var numbers = new DataGeneratorSource<Long>(n -> n, Long.MAX_VALUE, RateLimiterStrategy.perSecond(20), Types.LONG);
        var env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromSource(numbers, WatermarkStrategy.noWatermarks(), "numbers").uid("numbers")
                .setParallelism(1).setMaxParallelism(1)
                .keyBy(n -> n % 4, Types.LONG)
                .process(new Counter(arguments)).uid("count");
        env.execute(arguments.get("name"));
    }

    @Override
    public void open(OpenContext context) throws Exception {
        if (crash.equals("open")) {
            throw new IllegalStateException("version " + version + " cannot start");
        }
        count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.LONG));
        file = Files.createDirectories(Path.of(output)).resolve(getRuntimeContext().getJobInfo().getJobName());
    }

    @Override
    public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
        if (crash.equals("later") && ++numbersSinceStart > 10) {
            throw new IllegalStateException("version " + version + " cannot go on");
        }
        count.update(count.value() == null ? 1 : count.value() + 1);
        String line = version + " " + number + " " + count.value() + "\n";
        Files.writeString(file, line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }
}
