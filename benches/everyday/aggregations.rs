//! A loop from an application, written from the manual alone, that aggregates records by atomic updates.

use crate::harness::{Harness, Row};
use crate::rows::{generate_uniform, hash_index};
use omp::Buffer;
use std::hint::black_box;

const SESSION_MILLISECONDS: usize = 23_400_000;

#[derive(Clone, Copy)]
struct Trade {
    milliseconds: u32,
    symbol: u32,
    price: u32,
    quantity: u32,
}

/// Finance: the high, low, volume and notional value of each symbol in each time interval.
#[omp::offload]
fn aggregate_trades(
    bar_milliseconds: u32,
    bar_count: usize,
    trades: &Buffer<Trade>,
    highs: &mut Buffer<u32>,
    lows: &mut Buffer<u32>,
    volumes: &mut Buffer<u32>,
    notionals: &mut Buffer<u64>,
) {
    highs.fill(0);
    lows.fill(u32::MAX);
    volumes.fill(0);
    notionals.fill(0);
    #[omp::target_parallel_for]
    for trade in trades.iter() {
        let bar =
            trade.symbol as usize * bar_count + (trade.milliseconds / bar_milliseconds) as usize;
        #[omp::atomic]
        highs[bar] = highs[bar].max(trade.price);
        #[omp::atomic]
        lows[bar] = lows[bar].min(trade.price);
        #[omp::atomic]
        volumes[bar] += trade.quantity;
        #[omp::atomic]
        notionals[bar] += trade.price as u64 * trade.quantity as u64;
    }
}

const TRADE_COUNT: usize = 8_000_000;
const SYMBOL_COUNT: usize = 3000;

/// Trades are in time order, and most are of the first symbols.
fn generate_trade(index: usize) -> Trade {
    let quantile = f64::from(generate_uniform(3 * index));
    let symbol = ((quantile * quantile * SYMBOL_COUNT as f64) as usize).min(SYMBOL_COUNT - 1);
    Trade {
        milliseconds: (index * SESSION_MILLISECONDS / TRADE_COUNT) as u32,
        symbol: symbol as u32,
        price: 1000 + hash_index(symbol) % 40_000 + hash_index(3 * index + 1) % 100,
        quantity: 1 + hash_index(3 * index + 2) % 500,
    }
}

pub fn run(harness: &mut Harness) {
    let bar_count = black_box(390);
    let (bar_milliseconds, output_count) =
        ((SESSION_MILLISECONDS / bar_count) as u32, SYMBOL_COUNT * bar_count);
    harness.time_steps(
        Row::new::<u32>("trade_bars", TRADE_COUNT, 0),
        || {
            (
                (0..TRADE_COUNT).map(generate_trade).collect(),
                [(); 3].map(|()| Buffer::filled(0, output_count)),
                Buffer::filled(0, output_count),
            )
        },
        |(trades, [highs, lows, volumes], notionals)| {
            aggregate_trades(bar_milliseconds, bar_count, trades, highs, lows, volumes, notionals);
        },
        |(trades, [highs, lows, volumes], notionals), _| {
            let mut expected = vec![(0, u32::MAX, 0, 0); output_count];
            for &Trade { milliseconds, symbol, price, quantity } in trades.iter() {
                let bar = symbol as usize * bar_count + (milliseconds / bar_milliseconds) as usize;
                let (high, low, volume, notional) = expected[bar];
                expected[bar] = (
                    price.max(high),
                    price.min(low),
                    volume + quantity,
                    notional + u64::from(price * quantity),
                );
            }
            (0..output_count)
                .all(|bar| (highs[bar], lows[bar], volumes[bar], notionals[bar]) == expected[bar])
        },
    );
}
