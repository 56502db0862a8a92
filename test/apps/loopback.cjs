// Preloaded into the official servers and the conformance suite, which would listen on every interface.
const dns = require('node:dns')
const net = require('node:net')

const { listen } = net.Server.prototype
const { lookup } = dns

net.Server.prototype.listen = function (port, ...rest) {
  // Naming a host makes listen wait for a look-up, and the suite reads its port at once.
  dns.lookup = (address, _options, done) => done(null, [{ address, family: 4 }])
  try {
    this.prependOnceListener('listening', () => console.log(`bound to ${this.address().address}:${this.address().port}`))
    return listen.call(this, { port: Number(port), host: '127.0.0.1' }, ...rest.filter((arg) => typeof arg === 'function'))
  } finally {
    dns.lookup = lookup
  }
}
