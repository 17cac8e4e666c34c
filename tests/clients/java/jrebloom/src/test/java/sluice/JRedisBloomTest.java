package sluice;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.rebloom.client.Client;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;

/** JRedisBloom against the server at REDIS_URL. It speaks only RESP2, and its t-digest calls are a draft that RedisBloom dropped. */
class JRedisBloomTest {
    private final URI url = URI.create(System.getenv("REDIS_URL"));
    private final Jedis jedis = new Jedis(url);
    private final Client client = new Client(url.getHost(), url.getPort());

    @BeforeEach
    void clear() {
        jedis.flushAll();
    }

    @AfterEach
    void close() {
        client.close();
        jedis.close();
    }

    private Object call(String name, String... words) {
        return jedis.sendCommand(() -> name.getBytes(StandardCharsets.UTF_8), words);
    }

    @Test
    void filters() {
        client.createFilter("f", 1000, 1e-7);
        assertArrayEquals(new boolean[] {true, false}, client.addMulti("f", "a", "a"));
        assertArrayEquals(new boolean[] {true, false}, client.existsMulti("f", "a", "b"));
        assertEquals(1000L, client.info("f").get("Capacity"));

        client.cfCreate("c", 1000);
        assertEquals(List.of(true, true, true), client.cfInsert("c", "a", "a", "b"));
        assertTrue(client.cfDel("c", "b"));
        assertFalse(client.cfExists("c", "b"));
        assertEquals(1L, client.cfInfo("c").get("Number of items deleted"));
        client.cfScanDumpStream("c").forEach(chunk -> client.cfLoadChunk("copy", chunk));
        assertEquals(2, client.cfCount("copy", "a"));
    }

    @Test
    void sketches() {
        client.cmsInitByProb("n", 0.001, 0.01);
        assertEquals(5, client.cmsIncrBy("n", "a", 5));
        assertEquals(List.of(5L, 0L), client.cmsQuery("n", "a", "b"));
        assertEquals(2000L, client.cmsInfo("n").get("width"));

        client.topkCreateFilter("t", 1, 100, 3, 0.9);
        client.topkAdd("t", "a");
        assertEquals("a", client.topkIncrBy("t", "b", 3));
        assertEquals(List.of(1L, 3L), client.topkCount("t", "a", "b"));
        assertEquals(List.of("b"), client.topkList("t"));
    }

    @Test
    void genericCalls() {
        assertEquals(List.of(0L, 11L, 10L, -1L, 6L), call("CL.THROTTLE", "g", "10", "10", "60"));
        assertEquals(1L, call("PF.ADD", "h", "a", "b"));
        client.add("f", "a");
        assertArrayEquals(new byte[] {(byte) 0xa0}, (byte[]) call("BF.BULKEXISTS", "f", "WIDTH", "1", "aba"));
    }
}
