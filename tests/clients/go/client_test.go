// go-redis against the server at REDIS_URL, in RESP2 and RESP3.
package clients

import (
	"fmt"
	"os"
	"reflect"
	"testing"

	"github.com/redis/go-redis/v9"
)

// A check fails the test unless a call gave the expected value.
type check func(expected any) func(found any, err error)

func inBothProtocols(t *testing.T, body func(client *redis.Client, is check)) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
			if err != nil {
				t.Fatal(err)
			}
			options.Protocol = protocol
			client := redis.NewClient(options)
			defer client.Close()
			client.FlushAll(t.Context())
			body(client, func(expected any) func(any, error) {
				return func(found any, err error) {
					t.Helper()
					if err != nil || !reflect.DeepEqual(found, expected) {
						t.Errorf("expected %#v, found %#v (%v)", expected, found, err)
					}
				}
			})
		})
	}
}

func TestFilters(t *testing.T) {
	ctx := t.Context()
	inBothProtocols(t, func(client *redis.Client, is check) {
		is("OK")(client.BFReserveExpansion(ctx, "f", 1e-7, 1000, 4).Result())
		is([]bool{true, false})(client.BFMAdd(ctx, "f", "a", "a").Result())
		is([]bool{true, false})(client.BFMExists(ctx, "f", "a", "b").Result())
		bloom, err := client.BFInfo(ctx, "f").Result()
		is(int64(1000))(bloom.Capacity, err)

		is("OK")(client.CFReserveBucketSize(ctx, "c", 1000, 4).Result())
		is([]bool{true, true})(client.CFInsert(ctx, "c", nil, "a", "a").Result())
		is([]int64{0, 1})(client.CFInsertNX(ctx, "c", nil, "a", "b").Result())
		is(true)(client.CFDel(ctx, "c", "b").Result())
		is(int64(2))(client.CFCount(ctx, "c", "a").Result())
		cuckoo, err := client.CFInfo(ctx, "c").Result()
		is(int64(4))(cuckoo.BucketSize, err)
	})
}

func TestSketches(t *testing.T) {
	ctx := t.Context()
	inBothProtocols(t, func(client *redis.Client, is check) {
		is("OK")(client.CMSInitByProb(ctx, "n", 0.001, 0.01).Result())
		is([]int64{5})(client.CMSIncrBy(ctx, "n", "a", 5).Result())
		is("OK")(client.CMSMergeWithWeight(ctx, "n", map[string]int64{"n": 2}).Result())
		is([]int64{10, 0})(client.CMSQuery(ctx, "n", "a", "b").Result())
		counts, err := client.CMSInfo(ctx, "n").Result()
		is(int64(2000))(counts.Width, err)

		is("OK")(client.TopKReserve(ctx, "t", 1).Result())
		is([]string{"", "a"})(client.TopKIncrBy(ctx, "t", "a", 1, "b", 3).Result())
		is([]bool{false, true})(client.TopKQuery(ctx, "t", "a", "b").Result())
		is(map[string]int64{"b": 3})(client.TopKListWithCount(ctx, "t").Result())
		top, err := client.TopKInfo(ctx, "t").Result()
		is(0.9)(top.Decay, err)

		is("OK")(client.TDigestCreateWithCompression(ctx, "d", 200).Result())
		is("OK")(client.TDigestAdd(ctx, "d", 1, 2, 4.5).Result())
		is([]float64{2, 4.5})(client.TDigestQuantile(ctx, "d", 0.5, 1).Result())
		is([]int64{1})(client.TDigestRank(ctx, "d", 2).Result())
		digest, err := client.TDigestInfo(ctx, "d").Result()
		is(int64(3))(digest.Observations, err)
	})
}

func TestGenericCalls(t *testing.T) {
	ctx := t.Context()
	inBothProtocols(t, func(client *redis.Client, is check) {
		is([]int64{0, 11, 10, -1, 6})(client.Do(ctx, "CL.THROTTLE", "g", 10, 10, 60).Int64Slice())
		is(1)(client.Do(ctx, "PF.ADD", "h", "a", "b").Int())
		is(2)(client.Do(ctx, "PF.COUNT", "h").Int())
		is(true)(client.BFAdd(ctx, "f", "a").Result())
		is("\xa0")(client.Do(ctx, "BF.BULKEXISTS", "f", "WIDTH", 1, "aba").Text())
	})
}
