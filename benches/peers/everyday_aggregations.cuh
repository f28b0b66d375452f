// The loop of ../everyday/aggregations.rs, for everyday.cu.
#pragma once
#include "everyday_kernels.cuh"
#include "everyday_rows.cuh"

namespace aggregations {
constexpr size_t SESSION_MILLISECONDS = 23400000;
struct alignas(16) Trade { unsigned milliseconds, symbol, price, quantity; };
__global__ void aggregate_trades(int trade_count, unsigned bar_milliseconds, int bar_count, const Trade *__restrict__ trades, unsigned *__restrict__ highs,
                                 unsigned *__restrict__ lows, unsigned *__restrict__ volumes, unsigned long long *__restrict__ notionals) {
  int i = THREAD_INDEX;
  if (i >= trade_count) return;
  Trade trade = trades[i];
  int bar = trade.symbol * bar_count + trade.milliseconds / bar_milliseconds;
  atomicMax(&highs[bar], trade.price);
  atomicMin(&lows[bar], trade.price);
  atomicAdd(&volumes[bar], trade.quantity);
  atomicAdd(&notionals[bar], (unsigned long long)trade.price * trade.quantity);
}

static void time_trade_bars() {
  constexpr int count = 8000000, symbol_count = 3000, bar_count = 390, output_count = symbol_count * bar_count;
  constexpr unsigned bar_milliseconds = SESSION_MILLISECONDS / bar_count;
  vector<Trade> trades;
  for (u64 index = 0; index < count; index++) {
    const f64 quantile = generate_uniform(3 * index);
    const unsigned symbol = std::min(int(quantile * quantile * symbol_count), symbol_count - 1);
    trades.push_back({unsigned(index * SESSION_MILLISECONDS / count), symbol,
                      1000 + hash_index(symbol) % 40000 + hash_index(3 * index + 1) % 100, 1 + hash_index(3 * index + 2) % 500});
  }
  Trade *device_trades = upload(trades);
  unsigned *highs = allocate_zeroed<unsigned>(output_count), *lows = allocate_zeroed<unsigned>(output_count);
  unsigned *volumes = allocate_zeroed<unsigned>(output_count);
  auto *notionals = allocate_zeroed<unsigned long long>(output_count);
  time_row<u32>("trade_bars", count, [&] {
    CHECK(cudaMemsetAsync(highs, 0, output_count * sizeof(*highs)));
    CHECK(cudaMemsetAsync(lows, 0xff, output_count * sizeof(*lows)));
    CHECK(cudaMemsetAsync(volumes, 0, output_count * sizeof(*volumes)));
    CHECK(cudaMemsetAsync(notionals, 0, output_count * sizeof(*notionals)));
    aggregate_trades<<<count_blocks(count), 256>>>(count, bar_milliseconds, bar_count, device_trades, highs, lows, volumes, notionals);
  }, [&](u64) {
    vector<unsigned> expected_highs(output_count), expected_lows(output_count, ~0u), expected_volumes(output_count);
    vector<unsigned long long> expected_notionals(output_count);
    for (const Trade &trade : trades) {
      const int bar = trade.symbol * bar_count + trade.milliseconds / bar_milliseconds;
      expected_highs[bar] = std::max(expected_highs[bar], trade.price), expected_lows[bar] = std::min(expected_lows[bar], trade.price);
      expected_volumes[bar] += trade.quantity, expected_notionals[bar] += trade.price * trade.quantity;
    }
    return download(highs, output_count) == expected_highs && download(lows, output_count) == expected_lows &&
           download(volumes, output_count) == expected_volumes && download(notionals, output_count) == expected_notionals;
  });
}
} // namespace aggregations
