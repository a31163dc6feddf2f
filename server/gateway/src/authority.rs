//! The private CA behind intercepted hosts.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use tokio_rustls::TlsAcceptor;
use url::Host;

/// PEM lines hold 64 characters.
const BYTES_PER_LINE: usize = 48;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    trust_bundle: Arc<[u8]>,
    java_trust_store: Arc<[u8]>,
    provider: Arc<CryptoProvider>,
}

impl Authority {
    pub fn new(
        public_roots: &[CertificateDer<'_>],
        provider: Arc<CryptoProvider>,
    ) -> anyhow::Result<Self> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::default();
        params
            .distinguished_name
            .push(DnType::CommonName, "Berth gateway CA");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];

        let own = params.self_signed(&key)?;
        let trusted = Vec::from_iter([own.der()].into_iter().chain(public_roots));
        let trust_bundle = String::from_iter(trusted.iter().copied().map(pem));
        Ok(Self {
            issuer: Issuer::new(params, key),
            trust_bundle: trust_bundle.as_bytes().into(),
            java_trust_store: crate::key_store::trusting(&trusted).into(),
            provider,
        })
    }

    pub fn trust_bundle(&self) -> Arc<[u8]> {
        self.trust_bundle.clone()
    }

    pub fn java_trust_store(&self) -> Arc<[u8]> {
        self.java_trust_store.clone()
    }

    pub fn acceptor_for(&self, host: &Host) -> anyhow::Result<TlsAcceptor> {
        let name = match host {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::new([name])?;
        params
            .distinguished_name
            .push(DnType::CommonName, "Berth gateway");
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Strict verifiers, such as Python's since 3.13, require it.
        params.use_authority_key_identifier_extension = true;
        let certificate = params.signed_by(&key, &self.issuer)?;

        let mut config = ServerConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(TlsAcceptor::from(Arc::new(config)))
    }
}

fn pem(certificate: &CertificateDer<'_>) -> String {
    let lines: String = certificate
        .chunks(BYTES_PER_LINE)
        .map(|line| STANDARD.encode(line) + "\n")
        .collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
