/** The operator's certificate authority, which vouches for the proxy as a preserved host (RFC 5280). */
import {
  createPrivateKey,
  generateKeyPairSync,
  randomBytes,
  sign,
  X509Certificate,
  type KeyObject,
} from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import { AsnConvert, OctetString } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';
import { LRUCache } from 'lru-cache';
import { messageOf, QuorateError } from '../../errors.ts';

const HOUR_MS = 3_600_000;
/** Each way from now, since a reader's clock may be wrong. */
const VALID_MS = 24 * HOUR_MS;

/** With SHA-256, by the type of the authority's key. */
const SIGNATURES: Record<string, Partial<x509.AlgorithmIdentifier>> = {
  rsa: { algorithm: '1.2.840.113549.1.1.11', parameters: null },
  ec: { algorithm: '1.2.840.10045.4.3.2' },
};

export async function readAuthority(certificateFile: string, keyFile: string): Promise<Authority> {
  try {
    const bytes = await readFile(certificateFile);
    const certificate = new X509Certificate(bytes);
    if ((await stat(keyFile)).mode & 0o077)
      throw new Error('other users may read the key, so run chmod 600 on it');
    const text = await readFile(keyFile, 'utf8');
    if (text.includes('ENCRYPTED')) throw new Error('the key has a passphrase');
    const key = createPrivateKey(text);
    if (!certificate.ca) throw new Error("the certificate is not an authority's");
    if (!certificate.checkPrivateKey(key)) throw new Error("the key is not the certificate's");
    if (!SIGNATURES[key.asymmetricKeyType!]) throw new Error('the key is neither RSA nor ECDSA');
    if (Date.parse(certificate.validTo) < Date.now()) throw new Error('the certificate has expired');
    return new Authority(certificate, key);
  } catch (error) {
    throw new QuorateError(
      'failed',
      `Cannot use ${certificateFile} and ${keyFile}, which serve.proxy.ca names: ${messageOf(error)}.`,
      'docs/proxy.md says how to make them.',
    );
  }
}

export class Authority {
  readonly #certificate: X509Certificate;
  readonly #key: KeyObject;
  /** For every host. It never leaves this process. */
  readonly #hostKeys = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  readonly #contexts = new LRUCache<string, SecureContext>({ max: 256, ttl: HOUR_MS });

  constructor(certificate: X509Certificate, key: KeyObject) {
    this.#certificate = certificate;
    this.#key = key;
  }

  contextFor(host: string): SecureContext {
    let context = this.#contexts.get(host);
    if (!context) {
      const key = this.#hostKeys.privateKey.export({ type: 'pkcs8', format: 'pem' });
      context = createSecureContext({ key, cert: this.#mint(host) + this.#certificate.toString() });
      this.#contexts.set(host, context);
    }
    return context;
  }

  #mint(host: string): string {
    const issuer = AsnConvert.parse(this.#certificate.raw, x509.Certificate).tbsCertificate;
    const keyId = issuer.extensions?.find(({ extnID }) => extnID === x509.id_ce_subjectKeyIdentifier);
    const keyIdentifier = keyId && AsnConvert.parse(keyId.extnValue, x509.KeyIdentifier);
    const signature = new x509.AlgorithmIdentifier(SIGNATURES[this.#key.asymmetricKeyType!]);
    const publicKey = this.#hostKeys.publicKey.export({ type: 'spki', format: 'der' });
    const tbsCertificate = new x509.TBSCertificate({
      version: x509.Version.v3,
      serialNumber: Uint8Array.of(1, ...randomBytes(15)).buffer,
      signature,
      issuer: issuer.subject,
      validity: new x509.Validity({
        notBefore: new Date(Date.now() - VALID_MS),
        notAfter: new Date(Date.now() + VALID_MS),
      }),
      subjectPublicKeyInfo: AsnConvert.parse(publicKey, x509.SubjectPublicKeyInfo),
      extensions: new x509.Extensions([
        // Critical, since the subject is empty.
        extension(
          x509.id_ce_subjectAltName,
          new x509.GeneralNames([new x509.GeneralName({ dNSName: host })]),
          true,
        ),
        extension(x509.id_ce_extKeyUsage, new x509.ExtendedKeyUsage([x509.id_kp_serverAuth])),
        ...(keyIdentifier
          ? [extension(x509.id_ce_authorityKeyIdentifier, new x509.AuthorityKeyIdentifier({ keyIdentifier }))]
          : []),
      ]),
    });
    const signed = sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), this.#key);
    const certificate = new x509.Certificate({
      tbsCertificate,
      signatureAlgorithm: signature,
      signatureValue: Uint8Array.from(signed).buffer,
    });
    return new X509Certificate(Buffer.from(AsnConvert.serialize(certificate))).toString();
  }
}

function extension(extnID: string, value: object, critical: boolean = false): x509.Extension {
  return new x509.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) });
}
