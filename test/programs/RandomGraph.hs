-- Builds the graph that a file describes, for the tests of the filter. A line is a node: the kind
-- of its text, the text, and the indices of its children. The first ROWS nodes are `rows`.
--
-- > RandomGraph FILE ROWS
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import Data.Array
import qualified Data.ByteString.Char8 as Bytes
import qualified Data.ByteString.Lazy.Char8 as Lazy
import Foreign.StablePtr
import System.Environment (getArgs)
import System.IO
import System.Mem (performGC)

data Text = Characters !String | Strict !Bytes.ByteString | Chunks !Lazy.ByteString | Number !Integer

data Node = Node !Text [Node]

data Graph = Graph {rows :: [Node], size :: !Int}

forceList :: [a] -> [a]
forceList xs = foldr seq () xs `seq` xs

splitChunks :: Int -> Bytes.ByteString -> [Bytes.ByteString]
splitChunks count bytes
  | Bytes.null bytes = []
  | otherwise = Bytes.take count bytes : splitChunks count (Bytes.drop count bytes)

parseText :: Char -> Bytes.ByteString -> Text
parseText 'c' text = Characters (forceList (Bytes.unpack text))
parseText 's' text = Strict text
parseText 'l' text = Lazy.length chunks `seq` Chunks chunks
  where
    chunks = Lazy.fromChunks (splitChunks (3 + Bytes.length text `div` 3) text)
parseText _ text = Number (read (Bytes.unpack text))

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [path, rowCount] <- getArgs
  specs <- map Bytes.words . Bytes.lines <$> Bytes.readFile path
  let nodes = listArray (0, length specs - 1) (map parseNode specs)
      parseNode (kind : text : children) =
        Node (parseText (Bytes.head kind) text) (map ((nodes !) . read . Bytes.unpack) children)
      parseNode _ = error "a line has fewer than two words"
  forM_ nodes $ \(Node _ children) -> evaluate (forceList children)
  firstNodes <- evaluate (forceList (take (read rowCount) (elems nodes)))
  _ <- newStablePtr $! Graph firstNodes (length specs)
  performGC
  putStrLn "ready"
  void getLine
