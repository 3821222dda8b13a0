fn main() -> std::process::ExitCode {
    opsmith::cli::main()
}
