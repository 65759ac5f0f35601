fn main() {
    println!("{}", greeting(std::env::args().nth(1).as_deref()));
}

fn greeting(name: Option<&str>) -> String {
    format!("Hello, {}!", name.unwrap_or("world"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greets_the_world_unless_given_a_name() {
        assert_eq!(greeting(None), "Hello, world!");
        assert_eq!(greeting(Some("Rust")), "Hello, Rust!");
    }
}
