//! Where each provider of models is reached.

/// A provider's API, as its official SDKs find it.
#[derive(Clone, Copy)]
pub struct Endpoint {
    /// The provider's name, which is also the first part of the path at which the proxy stands in for it.
    pub name: &'static str,
    /// The variable from which the provider's SDKs read their address.
    pub variable: &'static str,
    /// The address that they use if that variable is not set.
    pub address: &'static str,
}

impl Endpoint {
    pub const ANTHROPIC: Self = Self {
        name: "anthropic",
        variable: "ANTHROPIC_BASE_URL",
        address: "https://api.anthropic.com",
    };
    pub const OPENAI: Self = Self {
        name: "openai",
        variable: "OPENAI_BASE_URL",
        address: "https://api.openai.com/v1",
    };
    pub const GEMINI: Self = Self {
        name: "gemini",
        variable: "GOOGLE_GEMINI_BASE_URL",
        address: "https://generativelanguage.googleapis.com",
    };
}
