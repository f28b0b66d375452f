//! Code under `cfg` and `cfg_attr` affects a region only if its predicate holds.

crate::test_on_all_backends!(
    variable_removed_with_its_uses_is_not_captured,
    removed_parameter_and_field_are_not_captured,
    removed_list_elements_are_not_captured,
    removed_race_is_no_error,
    cfg_attr_with_several_attributes_follows_predicate,
    modulus_under_cfg_combines_partial_results,
    many_predicates_expand_in_linear_time,
);

#[omp::offload]
fn variable_removed_with_its_uses_is_not_captured() {
    #[cfg(not(test))]
    let (weights, mut trace, mut count) = (vec![5; 4], vec![0; 4], 0);
    #[cfg(test)]
    let offset = 10;
    let mut y = [0; 4];
    #[omp::target_parallel_for]
    for i in 0..4 {
        #[cfg(not(test))]
        let value = weights[i];
        #[cfg(test)]
        let value = offset + i;
        #[cfg(not(test))]
        assert!(weights[i] > 0);
        #[cfg(not(test))]
        {
            trace[i] = value;
            #[omp::atomic]
            count += 1;
        }
        y[i] = value;
    }
    assert_eq!(y, [10, 11, 12, 13]);
}

struct Grid {
    values: [usize; 4],
    #[cfg(false)]
    trace: [usize; 4],
}

impl Grid {
    #[omp::offload]
    fn fill_values(&mut self, #[cfg(false)] scale: usize) {
        #[omp::target_teams_distribute]
        for i in 0..4 {
            self.values[i] = i;
            #[cfg(false)]
            #[omp::parallel_for]
            for j in 0..scale {
                self.trace[i] = j;
            }
        }
    }
}

fn removed_parameter_and_field_are_not_captured() {
    let mut grid = Grid { values: [0; 4] };
    grid.fill_values();
    assert_eq!(grid.values, [0, 1, 2, 3]);
}

#[omp::offload]
fn removed_list_elements_are_not_captured() {
    #[cfg(not(test))]
    let extra = 100;
    let mut y = [0; 3];
    #[omp::target_parallel_for]
    for i in 0..3 {
        let grid = Grid {
            values: [
                i,
                1,
                2,
                #[cfg(not(test))]
                extra,
                3,
            ],
            #[cfg(not(test))]
            trace: [extra; 4],
        };
        let (low, high) = (
            grid.values[0],
            #[cfg(not(test))]
            extra,
            grid.values[3],
        );
        y[i] = match i {
            #[cfg(not(test))]
            0 => extra,
            1 => usize::max(
                low,
                #[cfg(not(test))]
                extra,
                high,
            ),
            _ => low.min(
                #[cfg(not(test))]
                extra,
                high,
            ),
        };
    }
    assert_eq!(y, [0, 3, 2]);
}

#[omp::offload]
#[deny(unused_braces)]
fn removed_race_is_no_error() {
    let mut y = [0; 4];
    #[omp::target_parallel_for]
    for i in 0..4 {
        #[cfg(test)]
        let index = i;
        #[cfg(miri)]
        let index = 0;
        #[cfg(not(test))]
        {
            y[0] = i;
            break;
        }
        y[index] = {
            #[cfg(test)]
            {
                i
            }
        };
    }
    assert_eq!(y, [0, 1, 2, 3]);
}

#[omp::offload]
fn cfg_attr_with_several_attributes_follows_predicate() {
    let mut level = 0;
    #[cfg_attr(test, allow(unused_variables), omp::target_parallel_for(reduction(max: level)))]
    for i in 0..4 {
        #[cfg_attr(test, cfg(false))]
        break;
        level = level.max(omp::get_level());
    }
    assert_eq!(level, 1);
}

#[omp::offload]
fn modulus_under_cfg_combines_partial_results() {
    let mut sum = 0;
    #[omp::target_parallel_for(reduction(+: sum))]
    for i in 0..100u64 {
        #[cfg(test)]
        let modulus = 1009;
        #[cfg(not(test))]
        let modulus = 7;
        assert!(i < modulus);
        sum = (sum + i) % modulus;
    }
    assert_eq!(sum, 4950 % 1009);
}

macro_rules! define_predicate_test {
    ($($os:literal)*) => {
        #[omp::offload]
        fn many_predicates_expand_in_linear_time() {
            let mut count = 0;
            #[omp::target_parallel_for(reduction(+: count))]
            for _ in 0..10 {
                $(
                    #[cfg(target_os = $os)]
                    { count += 1; }
                    #[cfg(not(target_os = $os))]
                    { count += 1; }
                )*
            }
            assert_eq!(count, 120);
        }
    };
}

define_predicate_test!(
    "aix" "android" "cuda" "freebsd" "fuchsia" "haiku" "ios" "linux" "macos" "netbsd" "none" "windows"
);
