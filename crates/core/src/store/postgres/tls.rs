//! libpq's `sslmode` and the files that go with it.

use std::error::Error;
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme, client};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::ConnectionParameters;

/// As `sslrootcert`, it means the system's roots.
const SYSTEM: &str = "system";

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub(super) struct TlsSettings {
    mode: TlsMode,
    root_file: Option<String>,
    certificate_file: Option<String>,
    key_file: Option<String>,
}

impl TlsSettings {
    /// Takes its parameters out, since the driver does not know them.
    pub fn take_from(parameters: &mut ConnectionParameters) -> Result<TlsSettings, Box<dyn Error>> {
        let root_file = parameters.take("sslrootcert");
        let trusts_system = root_file.as_deref() == Some(SYSTEM);
        let mut mode = match parameters.take("sslmode") {
            Some(name) => name
                .parse()
                .map_err(|_| "`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full")?,
            None if trusts_system => TlsMode::VerifyFull,
            None => TlsMode::Prefer,
        };
        // Anybody can get some certificate from a public authority.
        if trusts_system && mode != TlsMode::VerifyFull {
            return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
        }
        if mode == TlsMode::VerifyCa && root_file.is_none() {
            return Err(
                "`sslmode=verify-ca` needs the authority's certificate: name its file in `sslrootcert`"
                    .into(),
            );
        }
        let is_socket = |host: &str| host.starts_with('/');
        if parameters.get("host").is_some_and(|hosts| hosts.split(',').all(is_socket)) {
            mode = TlsMode::Disable;
        }
        Ok(TlsSettings {
            mode,
            root_file: root_file.filter(|_| !trusts_system),
            certificate_file: parameters.take("sslcert"),
            key_file: parameters.take("sslkey"),
        })
    }

    /// How to connect, and what to try if the server refuses that.
    pub fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            TlsMode::Disable => (SslMode::Disable, None),
            TlsMode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            TlsMode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            TlsMode::Require | TlsMode::VerifyCa | TlsMode::VerifyFull => (SslMode::Require, None),
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect, Box<dyn Error>> {
        let provider = crypto::aws_lc_rs::default_provider();
        let verifier = ServerVerifier {
            roots: self.roots()?,
            checks_name: self.mode == TlsMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some(certificate_file) = &self.certificate_file else {
            return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
        };
        let key_file = self.key_file.as_ref().ok_or("`sslcert` needs `sslkey`")?;
        let key = PrivateKeyDer::from_pem_file(key_file)
            .map_err(|error| format!("cannot read {key_file}: {error}"))?;
        Ok(MakeRustlsConnect::new(builder.with_client_auth_cert(certificates_in(certificate_file)?, key)?))
    }

    /// `None` if any certificate will do.
    fn roots(&self) -> Result<Option<Vec<CertificateDer<'static>>>, Box<dyn Error>> {
        match &self.root_file {
            Some(file) => Ok(Some(certificates_in(file)?)),
            None if self.mode == TlsMode::VerifyFull => {
                Ok(Some(rustls_native_certs::load_native_certs().certs))
            }
            None => Ok(None),
        }
    }
}

fn certificates_in(file: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    certificates.map_err(|error| format!("cannot read {file}: {error}"))
}

/// rustls's own verifier checks the chain and the name together, and libpq lets each be left out.
#[derive(Debug)]
struct ServerVerifier {
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for ServerVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A self-signed certificate is given as its own root.
        if !roots.iter().any(|root| root == certificate) {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            client::verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &store,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name {
            client::verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
