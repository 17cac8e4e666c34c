package sluice;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.ByteArrayOutput;
import io.lettuce.core.output.CommandOutput;
import io.lettuce.core.output.IntegerListOutput;
import io.lettuce.core.output.IntegerOutput;
import io.lettuce.core.probabilistic.IncrementPair;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolVersion;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Lettuce against the server at REDIS_URL. */
class LettuceTest {
    private final RedisClient client = RedisClient.create(System.getenv("REDIS_URL"));

    private RedisCommands<String, String> connect(ProtocolVersion protocol) {
        client.setOptions(ClientOptions.builder().protocolVersion(protocol).build());
        var commands = client.connect().sync();
        commands.flushall();
        return commands;
    }

    @AfterEach
    void close() {
        client.shutdown();
    }

    private static <T> T call(RedisCommands<String, String> redis, CommandOutput<String, String, T> output, String name, String key, String... words) {
        return redis.dispatch(() -> name.getBytes(StandardCharsets.UTF_8), output, new CommandArgs<>(StringCodec.UTF8).addKey(key).addValues(words));
    }

    @ParameterizedTest
    @EnumSource
    void filters(ProtocolVersion protocol) {
        var redis = connect(protocol);
        redis.bfReserve("f", 1e-7, 1000);
        assertEquals(List.of(true, false), redis.bfMAdd("f", "a", "a"));
        assertEquals(List.of(true, false), redis.bfMExists("f", "a", "b"));
        assertEquals(1000, redis.bfInfo("f").getCapacity());

        redis.cfReserve("c", 1000);
        assertEquals(List.of(true, true), redis.cfInsert("c", "a", "a"));
        assertEquals(List.of(false, true), redis.cfInsertNx("c", "a", "b"));
        assertTrue(redis.cfDel("c", "b"));
        assertFalse(redis.cfExists("c", "b"));
        assertEquals(2, redis.cfCount("c", "a"));
        assertEquals(1, redis.cfInfo("c").getNumberOfItemsDeleted());
    }

    @ParameterizedTest
    @EnumSource
    void sketches(ProtocolVersion protocol) {
        var redis = connect(protocol);
        redis.cmsInitByProb("n", 0.001, 0.01);
        assertEquals(List.of(5L), redis.cmsIncrBy("n", IncrementPair.of("a", 5L)));
        assertEquals(List.of(5L, 0L), redis.cmsQuery("n", "a", "b"));
        assertEquals(2000, redis.cmsInfo("n").getWidth());

        redis.topKReserve("t", 1);
        redis.topKAdd("t", "a");
        assertEquals(List.of("a"), redis.topKIncrBy("t", "b", 3));
        assertEquals(List.of(false, true), redis.topKQuery("t", "a", "b"));
        assertEquals(List.of("b"), redis.topKList("t"));
        assertEquals(0.9, redis.topKInfo("t").getDecay());

        redis.tdigestCreate("d", 200);
        redis.tdigestAdd("d", 1, 2, 4.5);
        redis.tdigestMerge("union", "d");
        assertEquals(List.of(2.0, 4.5), redis.tdigestQuantile("union", 0.5, 1));
        assertEquals(List.of(1L), redis.tdigestRank("d", 2));
        assertEquals(3, redis.tdigestInfo("d").getObservations());
    }

    @ParameterizedTest
    @EnumSource
    void genericCalls(ProtocolVersion protocol) {
        var redis = connect(protocol);
        var codec = StringCodec.UTF8;
        assertEquals(List.of(0L, 11L, 10L, -1L, 6L), call(redis, new IntegerListOutput<>(codec), "CL.THROTTLE", "g", "10", "10", "60"));
        assertEquals(1, call(redis, new IntegerOutput<>(codec), "PF.ADD", "h", "a", "b"));
        assertEquals(2, call(redis, new IntegerOutput<>(codec), "PF.COUNT", "h"));
        redis.bfAdd("f", "a");
        assertArrayEquals(new byte[] {(byte) 0xa0}, call(redis, new ByteArrayOutput<>(codec), "BF.BULKEXISTS", "f", "WIDTH", "1", "aba"));
    }
}
