// dotnet Bundle.dll HOST FOLDER FILES...: makes a single-file program, with the SDK's own bundler.
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.Bundle;

var files = args[2..].Prepend(args[0]).Select(path => new FileSpec(path, Path.GetFileName(path)));
new Bundler(Path.GetFileName(args[0]), args[1], BundleOptions.None, OSPlatform.Linux).GenerateBundle(files.ToList());
