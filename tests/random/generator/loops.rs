//! The kinds of loop, and the indices that each provides to its body.

use crate::body::{self, Access};
use crate::builder::{Loop, RegionBuilder, mark_iteration, wrap_in_block};
use crate::indices::cast_to_usize;
use crate::nests;

const INDEX_TYPES: [&str; 8] = ["usize", "usize", "usize", "u32", "i32", "u64", "i64", "u16"];

pub fn generate_loop(builder: &mut RegionBuilder) -> Loop {
    let kinds: [fn(&mut RegionBuilder) -> Loop; 16] = [
        generate_range_loop,
        generate_range_loop,
        generate_range_loop,
        generate_iterator_loop,
        generate_loop_nest,
        generate_loop_nest,
        generate_teams_loop,
        generate_distributed_loop,
        nests::generate_general_nest,
        nests::generate_general_nest,
        nests::generate_general_nest,
        nests::generate_general_nest,
        nests::generate_matrix_product,
        nests::generate_matrix_product,
        nests::generate_stencil,
        nests::generate_periodic_loop,
    ];
    builder.pick(&kinds)(builder)
}

/// Chooses the directive and schedule of a loop that has no inner directive.
pub fn choose_directive(builder: &mut RegionBuilder, lines: Vec<String>) -> Loop {
    if builder.one_in(12) {
        return Loop { directive: "target_teams_distribute", lines };
    }
    if builder.one_in(3) {
        let kind = builder.pick(&["static", "dynamic", "guided"]);
        let chunk = builder.pick(&["", ", chunk"]);
        builder.declare("let chunk = 1 + trial.draw_extent(200);");
        builder.clauses.push(format!("schedule({kind}{chunk})"));
    }
    Loop { directive: "target_parallel_for", lines }
}

/// Generates a range over `first..end`: plain, inclusive, reversed or strided.
pub fn generate_range(builder: &mut RegionBuilder, first: &str, end: &str) -> String {
    match builder.rng.u8(..10) {
        0 => format!("({first}..{end}).rev()"),
        1 => format!("({first}..{end}).step_by({})", builder.rng.u8(1..4)),
        2 if first != "0" => format!("{first}..={end} - 1"),
        _ => format!("{first}..{end}"),
    }
}

fn generate_range_loop(builder: &mut RegionBuilder) -> Loop {
    let index_type = builder.pick(&INDEX_TYPES);
    let first = builder.pick(&["0", "0", "first"]);
    builder.declare("let [n] = trial.draw_extents();");
    builder.declare(format!("let first = 1 + trial.draw_below(5) as {index_type};"));
    builder.declare(format!("let end = {first} + n as {index_type};"));
    builder.declare("let len = end as usize;");
    let to_index = |expression: &str| cast_to_usize(index_type, expression);
    let i = to_index("i");
    let mut access = Access {
        varying: Some("i".into()),
        column: Some((i.clone(), "len".into())),
        ..Access::default()
    };
    let affine = [
        ("i", "len"),
        ("i", "len"),
        ("i", "len"),
        ("i + 1", "len + 1"),
        ("2 * i + 1", "2 * len"),
        ("end - 1 - i", "len"),
    ];
    for _ in 0..builder.rng.u8(1..3) {
        let form = builder.rng.u8(..8);
        let (expression, len) = if form == 0 { ("", "len + 2") } else { builder.pick(&affine) };
        let x = builder.declare_input(len);
        let element = |expression: &str| format!("{x}[{}]", to_index(expression));
        match form {
            0 => access.reads.extend(["i", "i + 1", "i + 2"].map(element)),
            1 => access
                .reads
                .push(format!("{x}[{}[{i}] as usize]", builder.declare_permutation("len"))),
            2 => access.reads.push(format!(
                "(if i > 0 {{ {} }} else {{ {} }})",
                element("i - 1"),
                builder.declare_constant()
            )),
            _ => access.reads.push(element(expression)),
        }
    }
    for _ in 0..builder.pick(&[0, 0, 1, 1, 2]) {
        let form = builder.rng.u8(..8);
        let (expression, len) = if form == 0 { ("", "2 * len") } else { builder.pick(&affine) };
        let y = builder.declare_output(builder.element, len);
        let element = |expression: &str| format!("{y}[{}]", to_index(expression));
        match form {
            0 => access.writes.extend(["2 * i", "2 * i + 1"].map(element)),
            1 => {
                builder.clauses.push(format!("unsafe(shared({y}))"));
                access
                    .writes
                    .push(format!("{y}[{}[{i}] as usize]", builder.declare_permutation("len")));
            }
            _ => access.writes.push(element(expression)),
        }
    }
    let header = format!("for i in {}", generate_range(builder, first, "end"));
    let lines = wrap_in_block(&header, mark_iteration(body::generate_statements(builder, &access)));
    choose_directive(builder, lines)
}

fn generate_iterator_loop(builder: &mut RegionBuilder) -> Loop {
    builder.declare("let [n] = trial.draw_extents();");
    builder.declare("let size = 1 + trial.draw_below(9);");
    let (x, mut access) = (builder.declare_input("n"), Access::default());
    let (source, read) = builder.pick(&[
        ("iter()", "*a"),
        ("iter()", "*a"),
        ("iter().copied()", "a"),
        ("iter().skip(size)", "*a"),
        ("iter().rev()", "*a"),
        ("windows(size)", "a[size - 1]"),
        ("chunks(size)", "a[a.len() / 2]"),
        ("chunks_exact(size)", "a[0]"),
    ]);
    access.reads.push(read.into());
    let (mut pattern, mut source) = ("a".to_string(), format!("{x}.{source}"));
    if !builder.one_in(3) {
        let (items, write) = builder.pick(&[
            ("iter_mut()", "*b"),
            ("iter_mut()", "*b"),
            ("chunks_mut(size)", "b[0]"),
            ("chunks_exact_mut(size)", "b[size - 1]"),
        ]);
        access.writes.push(write.into());
        let y = builder.declare_output(builder.element, "n");
        (pattern, source) = (format!("(b, {pattern})"), format!("{y}.{items}.zip({source})"));
    }
    if builder.one_in(2) {
        (pattern, source) = (format!("(i, {pattern})"), format!("{source}.enumerate()"));
        access.varying = Some("i".into());
        access.reads.push(format!("{}[i]", builder.declare_input("n")));
    }
    let lines = wrap_in_block(
        &format!("for {pattern} in {source}"),
        mark_iteration(body::generate_statements(builder, &access)),
    );
    choose_directive(builder, lines)
}

/// Returns the linear index of a point in an array whose axes are in `order`, outermost first.
fn format_flat_index(order: &[usize]) -> String {
    let outermost = format!("i{}", order[0]);
    order[1..].iter().fold(outermost, |outer, axis| format!("({outer}) * n{axis} + i{axis}"))
}

fn generate_loop_nest(builder: &mut RegionBuilder) -> Loop {
    let (index_type, rank) = (builder.pick(&INDEX_TYPES[..7]), builder.pick(&[2, 2, 2, 3, 3, 4]));
    let halo = usize::from(rank < 4 && builder.one_in(2));
    let extents = Vec::from_iter((0..rank).map(|axis| format!("n{axis}")));
    let (names, product) = (extents.join(", "), extents.join(" * "));
    builder.declare(format!(
        "let [{names}] = trial.draw_extents().map(|n| (n + 2 * {halo}) as {index_type});"
    ));
    builder.declare(format!("let len = ({product}) as usize;"));
    let order = |builder: &mut RegionBuilder| {
        let mut order = Vec::from_iter(0..rank);
        match builder.rng.u8(..5) {
            0 => order.reverse(),
            1 => builder.rng.shuffle(&mut order),
            _ => {}
        }
        order
    };

    let (x, axes, column) =
        (builder.declare_input("len"), order(builder), builder.rng.usize(..rank));
    let (center, row) = (format_flat_index(&axes), format!("n{}", axes[rank - 1]));
    let offsets =
        ["".into(), " - 1".into(), format!(" + {row}"), format!(" - {row}"), " + 1".into()];
    let points = offsets[..if halo > 0 { builder.rng.usize(2..=5) } else { 1 }].iter();
    let read = |offset: &String| {
        format!("{x}[{}]", cast_to_usize(index_type, &format!("{center}{offset}")))
    };
    let mut access = Access {
        reads: points.map(read).collect(),
        varying: Some(format!("i0 * 5 + i{}", rank - 1)),
        column: Some((
            cast_to_usize(index_type, &format!("i{column}")),
            format!("n{column} as usize"),
        )),
        ..Access::default()
    };
    if !builder.one_in(3) {
        let (y, flat_index) =
            (builder.declare_output(builder.element, "len"), format_flat_index(&order(builder)));
        access.writes.push(format!("{y}[{}]", cast_to_usize(index_type, &flat_index)));
    }
    // A column reduction makes the inner loops parallel too, whatever `depth` is.
    let mut lines = mark_iteration(body::generate_statements(builder, &access));
    for axis in (0..rank).rev() {
        let end = if halo > 0 { format!("n{axis} - 1") } else { format!("n{axis}") };
        lines = wrap_in_block(
            &format!("for i{axis} in {}", generate_range(builder, &halo.to_string(), &end)),
            lines,
        );
    }
    let depth = if builder.one_in(4) { builder.rng.usize(1..=rank) } else { rank };
    builder.clauses.push(format!("collapse({depth})"));
    choose_directive(builder, lines)
}

/// Wraps `lines` in a `parallel_for` over `range`.
fn wrap_in_parallel_for(clauses: &str, range: &str, lines: Vec<String>) -> Vec<String> {
    let attribute = format!("#[omp::parallel_for({clauses})]");
    [vec![attribute], wrap_in_block(&format!("for j in {range}"), mark_iteration(lines))].concat()
}

fn generate_teams_loop(builder: &mut RegionBuilder) -> Loop {
    // With no clause, these sizes give teams of every scope.
    builder.has_launch_clauses = builder.one_in(3);
    builder.declare("let (rows, n) = trial.draw_rows();");
    let (x, element) = (builder.declare_input("rows * n"), builder.element);
    let mut access = Access {
        reads: vec![format!("{x}[i * n + j]")],
        varying: Some("i + j".into()),
        column: Some(("j".into(), "n".into())),
        ..Access::default()
    };
    let mut lines = Vec::new();
    if builder.one_in(3) {
        let len = builder.pick(&[1, 7, 32, 100]);
        lines.push(format!("let mut tile = [1 as {element}; {len}];"));
        let fill = format!("tile[j] = {x}[i * n + n - 1 - j];");
        lines.extend(wrap_in_parallel_for("", &format!("0..n.min({len})"), vec![fill]));
        if builder.one_in(2) {
            lines.push(format!("tile[0] = tile[{len} / 2];"));
        }
        access.reads.push(format!("tile[(7 * j + 3) % {len}]"));
    }
    if builder.one_in(2) {
        access.writes.push(format!("{}[i * n + j]", builder.declare_output(element, "rows * n")));
    }
    let (operator, update) = builder.pick(&[("+", "row += k;"), ("max", "row = row.max(k);")]);
    let statements = [body::generate_statements(builder, &access), vec![update.into()]].concat();
    let range = generate_range(builder, "0", "n");
    let inner_loop =
        wrap_in_parallel_for(&format!("reduction({operator}: row)"), &range, statements);
    lines.push("let mut row = i as i32;".into());
    lines.extend(if builder.one_in(4) {
        wrap_in_block("if i % 3 != 1", inner_loop)
    } else {
        inner_loop
    });
    lines.push(format!("{}[i] += row;", builder.declare_output("i32", "rows")));
    // Checks that every thread receives the reduction result and sees the other threads' writes.
    if let Some(written) = access.writes.first().filter(|_| builder.one_in(2)) {
        let mirrored = written.replace("+ j", "+ (n - 1 - j)");
        let y = builder.declare_output("i32", "rows * n");
        lines.extend(wrap_in_parallel_for(
            "",
            "0..n",
            vec![format!("{y}[i * n + j] = row ^ {mirrored} as i32;")],
        ));
    }
    // In a `target` block, the rows are the steps of a time loop.
    let lines = wrap_in_block("for i in 0..rows", mark_iteration(lines));
    if !builder.has_launch_clauses && builder.one_in(3) {
        return Loop { directive: "target", lines: wrap_in_block("", lines) };
    }
    Loop { directive: "target_teams_distribute", lines }
}

/// Generates a `target_teams` block with one `distribute_parallel_for` loop.
fn generate_distributed_loop(builder: &mut RegionBuilder) -> Loop {
    builder.declare("let [n] = trial.draw_extents();");
    let mut access = Access {
        reads: vec![format!("{}[i]", builder.declare_input("n"))],
        varying: Some("i".into()),
        ..Access::default()
    };
    if builder.one_in(2) {
        access.writes.push(format!("{}[i]", builder.declare_output(builder.element, "n")));
    }
    let mut lines =
        wrap_in_block("for i in 0..n", mark_iteration(body::generate_statements(builder, &access)));
    lines.insert(0, "#[omp::distribute_parallel_for]".into());
    Loop { directive: "target_teams", lines: wrap_in_block("", lines) }
}
