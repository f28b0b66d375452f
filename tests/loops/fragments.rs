//! The fragments of a `macro_rules!` that generates an offloaded function keep their precedence.

crate::test_on_all_backends!(
    expression_fragments_keep_precedence,
    forwarded_fragments_stay_whole,
    other_fragments_stay_valid,
    clause_fragments_keep_precedence,
    pattern_fragments_stay_whole,
    let_with_lazy_boolean_fragment_matches_serial,
    type_fragments_stay_whole,
);

macro_rules! define_expression_test {
    ($sum:expr, $negative:expr, $literal:literal, $closure:expr, $range:expr) => {
        #[omp::declare_target]
        fn double_sum() -> i32 {
            $sum * 2
        }

        #[omp::offload]
        fn expression_fragments_keep_precedence() {
            let (mut y, mut total) = (vec![[0; 7]; 4], 0);
            #[omp::target_parallel_for(reduction(+: total))]
            for i in 0..$sum * 4 / 3 {
                assert!($sum * 2 == 6 && $negative.pow(2) == 9 && $literal.pow(2) == 9);
                y[i] = [
                    $sum * 2,
                    -$sum,
                    $negative.pow(2),
                    $closure(5),
                    $range.sum(),
                    double_sum(),
                    matches!(10 - $sum, 7).into(),
                ];
                total += $literal.pow(2) + 1 - $sum;
            }
            let outside_region = 10 - $sum;
            assert_eq!((y, total, outside_region), (vec![[6, -3, 9, 6, 6, 6, 1]; 4], 28, 7));
            assert_eq!(vec![$sum * 2; $sum * 2], [6; 6]);
            assert_eq!(stringify!($sum), "1 + 2");
        }
    };
}

define_expression_test!(1 + 2, -3i32, -3i32, |value: i32| value + 1, 1..4);

macro_rules! double_tokens {
    ($($token:tt)*) => {
        $($token)* * 2
    };
}

macro_rules! negate_token {
    ($token:tt) => {
        -$token
    };
}

macro_rules! define_forwarding_test {
    ($sum:expr, $index:ident, $condition:expr, $range:expr) => {
        #[omp::offload]
        fn forwarded_fragments_stay_whole() {
            let (mut y, mut holds_for_all) = ([0; 8], true);
            #[omp::target_parallel_for(reduction(&&: holds_for_all))]
            for $index in 0..8 {
                assert!(if $range.start == 0 { double_tokens!($sum) == 6 } else { false });
                y[$index] = double_tokens!($sum) + 10 * negate_token!($sum);
                holds_for_all = holds_for_all && $condition;
            }
            assert_eq!((y, holds_for_all), ([-24; 8], false));
            assert_eq!((double_tokens!($sum), negate_token!($sum)), (6, -3));
        }
    };
}

define_forwarding_test!(1 + 2, i, i == 5 || i > 0, std::ops::Range { start: 0, end: 1 });

macro_rules! define_syntax_test {
    ($bound:literal, $pattern:pat, $reference:ty, $predicate:meta, $length:expr) => {
        #[derive(omp::Map)]
        struct Table {
            values: [i32; $length * 2],
            factors: Vec<i32>,
        }

        #[omp::offload]
        fn other_fragments_stay_valid() {
            let table = Table { values: [-2, -1, 0, 1, 2, 3], factors: vec![10] };
            let mut y = [0; 6];
            #[omp::target_parallel_for]
            for i in 0..6 {
                let value: $reference = &table.values[i];
                y[i] = match *value {
                    $bound..=0 if matches!(*value, $bound..0) => table.factors[0],
                    _ if matches!(*value, $pattern if cfg!(not($predicate))) => 1,
                    _ => 0,
                };
            }
            assert_eq!(y, [0, 10, 0, 1, 0, 1]);
        }
    };
}

define_syntax_test!(-1, 1 | 3, &i32, target_os = "none", 1 + 2);

macro_rules! define_clause_test {
    ($count:expr) => {
        #[omp::offload]
        fn clause_fragments_keep_precedence() {
            let mut team_counts = [0];
            #[omp::target_teams(num_teams($count * 2))]
            {
                #[omp::atomic]
                team_counts[0] += 1;
            }
            assert_eq!(team_counts, [6]);
        }
    };
}

define_clause_test!(1 + 2);

macro_rules! define_pattern_test {
    ($alternatives:pat, $range:pat, $mutable:pat, $either:pat, $name:ident, $sum:expr) => {
        #[omp::declare_target]
        fn unwrap_either(result: Result<usize, usize>) -> usize {
            let _whole @ $either = result;
            $name
        }

        #[omp::offload]
        fn pattern_fragments_stay_whole() {
            let mut y = [[0; 6]; 4];
            #[omp::target_parallel_for]
            for i in 0..4 {
                let result = if i < 2 { Ok(i) } else { Err(10 * i) };
                let _whole @ $either = result;
                y[i][0] = $name;
                y[i][1] = result.map(Ok).map_or(7, |$either: Result<_, usize>| $name);
                y[i][2] = if let n @ $alternatives = i { n } else { 9 };
                y[i][3] = match &i {
                    &$alternatives => 1,
                    &$range => 2,
                    _ => 0,
                };
                y[i][4] = matches!(result, whole @ $either if whole.is_ok() && $name > 0).into();
                let &$mutable = &i;
                $name += unwrap_either(result);
                y[i][5] = $name;
            }
            let expected =
                [[0, 0, 9, 0, 0, 0], [1, 1, 1, 1, 1, 2], [20, 7, 9, 2, 0, 22], [30, 7, 3, 1, 0, 33]];
            assert_eq!(y, expected);
            assert_eq!((stringify!($alternatives), $sum * 2), ("1 | 3", 6));
        }
    };
}

define_pattern_test!(1 | 3, 2..=3, mut value, Ok(value) | Err(value), value, 1 + 2);

macro_rules! define_let_test {
    ($index:ident, $both:expr, $either:expr) => {
        #[omp::offload]
        fn let_with_lazy_boolean_fragment_matches_serial() {
            let mut y = [0; 6];
            #[omp::target_parallel_for]
            for $index in 0..6 {
                // rustc requires the parentheses in serial code too.
                let true = ($both) else { continue };
                let Some(value) = $both.then_some(1) else { continue };
                y[$index] = if let false = $either
                    && $both
                {
                    value
                } else {
                    2
                };
            }
            assert_eq!(y, [0, 1, 1, 2, 2, 0]);
        }
    };
}

define_let_test!(i, i > 0 && i < 5, i == 3 || i == 4);

macro_rules! define_type_test {
    ($integer:ty, $object:ty) => {
        #[omp::offload]
        fn type_fragments_stay_whole() {
            let get_limit: &$object = &|| 2;
            let (limit, mut y) = (get_limit(), [0; 4]);
            #[omp::target_parallel_for]
            for i in 0..4 {
                y[i] = if i as $integer < limit { i as $integer << 4 } else { <$integer>::MAX };
            }
            assert_eq!(y, [0, 16, 255, 255]);
        }
    };
}

define_type_test!(u8, dyn Fn() -> u8 + Sync);
