# A small shop for Puma: Sinatra, ERB and JSON. /start and /stop run StackProf on it, and /stop gives
# its stacks as folded text.
require "erb"
require "json"
require "sinatra/base"
require "stackprof"

Product = Struct.new(:id, :name, :cents, :tags) do
  def price = format("%.2f", cents / 100.0)
  def slug = name.downcase.gsub(/\W+/, "-")
  def matches?(words) = words.all? { |word| name.include?(word) || tags.include?(word) }
end

class Shop < Sinatra::Base
  PRODUCTS = Array.new(400) { |i| Product.new(i, "Tea & cake no. #{i}", i * 7919 % 5000, %w[tea new]) }
  STOCK = Mutex.new
  PAGE = <<~HTML.freeze
    <ul><% products.each do |product| %>
      <li><a href="/<%= product.slug %>"><%= ERB::Util.h(product.name) %></a> <%= product.price %></li>
    <% end %></ul>
  HTML

  set :environment, :production

  def search(query) = PRODUCTS.select { _1.matches?(query.split) }.sort_by(&:cents)
  def reserve = STOCK.synchronize { sleep 0.05 }

  get("/search") { erb PAGE, locals: { products: search(params["q"]).first(40) } }
  get("/products") { JSON.generate(PRODUCTS.first(50).map(&:to_h)) }
  get("/reserve") { reserve.to_s }
  get("/start") { StackProf.start(mode: :cpu, raw: true, interval: 4000).to_s }

  get "/stop" do
    StackProf.stop
    profile, lines = StackProf.results, []
    raw = profile[:raw]
    while (depth = raw.shift)
      frames = raw.shift(depth).map { profile[:frames][_1].values_at(:name, :file).join(" @") }
      lines << "#{frames.join(";")} #{raw.shift}\n"
    end
    lines.join
  end
end

run Shop
