// dotnet Server.dll: an ASP.NET Core server that prints its port. At each line of input, it prints
// the CPU time that it and each of its steps have used since the last, in nanoseconds, as JSON.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Security.Cryptography;
using System.Text;
using System.Text.Json;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;
using Shop;

var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
var app = builder.Build();
app.MapGet("/orders/{id}", async (int id) => await Orders.ShowAsync(id));
app.MapGet("/stock", () => Orders.AskForStock());
app.Lifetime.ApplicationStarted.Register(() => new Thread(() =>
{
    Console.WriteLine(new Uri(app.Urls.First()).Port);
    while (Console.In.ReadLine() != null) Console.WriteLine(Timing.Report());
    app.Lifetime.StopApplication();
}).Start());
app.Run();

namespace Shop
{
    record Line(string Sku, int Count, decimal Price);

    readonly struct Timing : IDisposable
    {
        const int ProcessClock = 2, ThreadClock = 3;
        static readonly ConcurrentDictionary<string, long> spent = new();
        static long reported;
        readonly string step;
        readonly long began = Now(ThreadClock);

        public Timing(string step) => this.step = step;

        public void Dispose() => spent.AddOrUpdate(step, (_, more) => more, (_, sum, more) => sum + more, Now(ThreadClock) - began);

        [DllImport("libc")]
        static extern unsafe int clock_gettime(int clock, long* time);

        static unsafe long Now(int clock)
        {
            long* time = stackalloc long[2];
            clock_gettime(clock, time);
            return time[0] * 1_000_000_000 + time[1];
        }

        public static string Report()
        {
            spent["all"] = Now(ProcessClock) - reported;
            reported += spent["all"];
            string report = JsonSerializer.Serialize(spent);
            spent.Clear();
            return report;
        }
    }

    static class Orders
    {
        const MethodImplOptions Apart = MethodImplOptions.NoInlining;
        static readonly Regex sku = new(@"^[A-Z]+-(\d+)-\w*$", RegexOptions.Compiled);

        public static async Task<object> ShowAsync(int id)
        {
            var lines = Load(id);
            await Task.Yield();
            var text = Serialise(lines);
            return new { id, valid = Validate(Parse(text)), total = Total(lines), groups = Group(lines), first = Sort(lines), page = Render(lines), packed = Compress(text), tag = Sign(text), lines = lines.Take(20) };
        }

        [MethodImpl(Apart)]
        public static int AskForStock() => Task.Delay(200).ContinueWith(_ => 1).Result + 1;

        [MethodImpl(Apart)]
        static List<Line> Load(int id)
        {
            using var timing = new Timing("Load");
            return Enumerable.Range(id, 300).Select(n => new Line($"SKU-{n * 7919 % 1000}-{n:x}", n % 9, n / 7m)).ToList();
        }

        [MethodImpl(Apart)]
        static byte[] Serialise(List<Line> lines)
        {
            using var timing = new Timing("Serialise");
            return JsonSerializer.SerializeToUtf8Bytes(lines);
        }

        [MethodImpl(Apart)]
        static List<Line> Parse(byte[] text)
        {
            using var timing = new Timing("Parse");
            return JsonSerializer.Deserialize<List<Line>>(text);
        }

        [MethodImpl(Apart)]
        static int Validate(List<Line> lines)
        {
            using var timing = new Timing("Validate");
            return lines.Count(line => sku.Match(line.Sku).Groups[1].Length > 0);
        }

        [MethodImpl(Apart)]
        static decimal Total(List<Line> lines)
        {
            using var timing = new Timing("Total");
            return lines.Sum(line => Math.Round(line.Count * line.Price / 1.19m, 2));
        }

        [MethodImpl(Apart)]
        static int Group(List<Line> lines)
        {
            using var timing = new Timing("Group");
            return lines.GroupBy(line => line.Sku[..6]).ToDictionary(group => group.Key, group => group.Count()).Count;
        }

        [MethodImpl(Apart)]
        static string Sort(List<Line> lines)
        {
            using var timing = new Timing("Sort");
            return lines.OrderBy(line => line.Sku, StringComparer.Ordinal).ThenBy(line => line.Price).ToArray()[0].Sku;
        }

        [MethodImpl(Apart)]
        static int Render(List<Line> lines)
        {
            using var timing = new Timing("Render");
            var page = new StringBuilder();
            foreach (var line in lines) page.Append($"<tr><td>{line.Sku}<td>{line.Count}<td>{line.Price:F2}");
            return page.ToString().Length;
        }

        [MethodImpl(Apart)]
        static long Compress(byte[] text)
        {
            using var timing = new Timing("Compress");
            var packed = new MemoryStream();
            using (var stream = new GZipStream(packed, CompressionLevel.Fastest, true)) stream.Write(text);
            return packed.Length;
        }

        [MethodImpl(Apart)]
        static string Sign(byte[] text)
        {
            using var timing = new Timing("Sign");
            return Convert.ToHexString(SHA512.HashData(text));
        }
    }
}
