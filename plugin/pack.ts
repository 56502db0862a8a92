// Builds the package: node pack.ts FOLDER [GOOS/GOARCH…]
//
// It writes FOLDER/dsh-toolkeeper/ and its tarball beside it, with a binary for
// each platform named, or for this one. The package has no dependencies and no
// scripts, since the harness's package manager would not run them.

import { execFileSync } from 'node:child_process'
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { buildSync } from 'esbuild'
import { buildForBrowser } from './browser.ts'

const [folder, ...platforms] = process.argv.slice(2)
if (!folder) throw new Error('usage: node pack.ts FOLDER [GOOS/GOARCH…]')
const source = import.meta.dirname
const checkout = join(source, '..')
const { devDependencies, ...manifest } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'))
const staged = resolve(folder, manifest.name)
rmSync(staged, { recursive: true, force: true })

buildSync({
  entryPoints: [join(source, 'src/index.ts')],
  outfile: join(staged, 'lib/index.js'),
  bundle: true,
  minifyWhitespace: true,
  lineLimit: 200,
  platform: 'node',
  format: 'esm',
  target: 'node22',
  banner: { js: `// Includes @bufbuild/protobuf ${devDependencies['@bufbuild/protobuf']} (Apache-2.0 AND BSD-3-Clause).` },
})

// The harness's page runs a plugin's script to get a factory, and gives that its own React.
buildForBrowser('index.ts', join(staged, 'lib/client.js'), {
  format: 'cjs',
  external: ['react'],
  banner: { js: `window.__ModuleLoader__.load({id:${JSON.stringify(manifest.name)},factory(require){const module={exports:{}};` },
  footer: { js: 'return module.exports}})' },
})

const nodeNames: Record<string, string> = { windows: 'win32', amd64: 'x64' }
if (platforms.length === 0)
  platforms.push(execFileSync('go', ['env', 'GOOS', 'GOARCH'], { encoding: 'utf8' }).trim().replace(/\s+/, '/'))
const executableFiles = platforms.map((platform) => {
  const [GOOS = '', GOARCH = ''] = platform.split('/')
  const file = `bin/${nodeNames[GOOS] ?? GOOS}-${nodeNames[GOARCH] ?? GOARCH}/toolkeeper${GOOS === 'windows' ? '.exe' : ''}`
  const flags = `-s -w -X github.com/toolkeeper-dev/toolkeeper/internal/version.release=v${manifest.version}`
  execFileSync('go', ['build', '-trimpath', '-ldflags', flags, '-o', join(staged, file), './cmd/toolkeeper'], {
    cwd: checkout,
    env: { ...process.env, CGO_ENABLED: '0', GOOS, GOARCH },
    stdio: 'inherit',
  })
  return file
})

// pnpm drops the execute bit of files that are not listed, if it packs the folder again.
writeFileSync(join(staged, 'package.json'), `${JSON.stringify({ ...manifest, publishConfig: { executableFiles } }, null, 2)}\n`)
copyFileSync(join(source, 'cordis.patch.yml'), join(staged, 'cordis.patch.yml'))
copyFileSync(join(checkout, 'LICENSE'), join(staged, 'LICENSE'))
const tarball = execFileSync('npm', ['pack', '--silent', '--pack-destination', resolve(folder)], {
  cwd: staged,
  encoding: 'utf8',
})
console.log(join(folder, tarball.trim()))
