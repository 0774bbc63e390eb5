//! Bisection's accuracy and cost in seeded simulation: `cargo bench -p etalon-bisect`.

#[path = "../tests/bisect/world.rs"]
mod world;

fn main() {
    // Other seeds than the test's.
    let score = world::score(10_000..20_240);
    println!(
        "the right commit            {:7.2}%  at least 99",
        100.0 * score.right
    );
    println!(
        "builds                      {:7.2}   at most 12",
        score.builds
    );
    println!(
        "rounds                      {:7.2}   at most 400",
        score.rounds
    );
    println!(
        "plain bisection is right in {:7.2}%",
        100.0 * score.plainly_right
    );
}
