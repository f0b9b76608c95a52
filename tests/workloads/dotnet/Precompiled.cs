// dotnet Precompiled.dll: spins beneath F#'s library, which is precompiled and has its PDB within.
// Then prints the library's frames, by .NET's own stack trace, as JSON.
using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Text.Json;
using Microsoft.FSharp.Core;

namespace Shop;

class Precompiled
{
    static long sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AwaitStart() => sink += Console.In.ReadLine()?.Length ?? 0;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Spin(char letter)
    {
        for (int i = 0; i < 300_000_000; i++) sink = sink * 31 + letter;
        var frames = new StackTrace(true).GetFrames().Where(x => x.GetFileName()?.EndsWith(".fs") == true);
        Console.WriteLine(JsonSerializer.Serialize(frames.Reverse().Select(x => new object[] { x.GetFileName(), x.GetFileLineNumber() })));
        return "";
    }

    static void Main()
    {
        AwaitStart();
        StringModule.Collect(FuncConvert.FromFunc<char, string>(Spin), "a");
        Console.In.ReadToEnd();
    }
}
