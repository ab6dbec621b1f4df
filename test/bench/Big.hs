{-# LANGUAGE BangPatterns #-}

-- | A big heap that times its own collections.
--
-- > Big SHAPE CLOSURES
--
-- SHAPE is mixed (a Map of records), accounts (one with Strings and ByteStrings), list, thunks (a
-- chain), array, pinned (a list of ByteStrings), threads or varied. Once it has printed "ready" it
-- answers lines: "gc" collects and prints the seconds that took, and "watch" prints "watching",
-- reads the clock until the next line, and prints the longest gap in seconds.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.Array (Array, listArray)
import qualified Data.ByteString.Char8 as Bytes
import Data.List (foldl')
import qualified Data.Map.Strict as Map
import Foreign.StablePtr (newStablePtr)
import GHC.Clock (getMonotonicTime)
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)
import Varied (varied)

data Order = Order !Int !Double !String !(Maybe Int) Int

data Account = Account {owner :: !String, secret :: !Bytes.ByteString, balance :: !Int, limit :: !(Maybe Double)}

forced :: [a] -> [a]
forced xs = foldl' (flip seq) () xs `seq` xs

-- | With its key and its Bin, an order is about ten closures.
order :: Int -> Order
order i = Order i (fromIntegral i) (forced (show (1000 + i `mod` 9000))) (Just $! i) (step i i)

-- | With its key and its Bin, an account is about twenty closures. One owner has four accounts.
account :: Int -> Account
account i =
  Account
    { owner = forced (map succ ("owner " ++ show (i `div` 4))),
      secret = Bytes.pack ("secret " ++ show (i * 31 `mod` 100003)),
      balance = i,
      limit = Just $! fromIntegral (i `mod` 1000)
    }

scatteredMap :: (Int -> a) -> Int -> Map.Map Int a
scatteredMap record count = foldl' (\m i -> Map.insert (i * 7919 `mod` 1000000007) (record i) m) Map.empty [1 .. count]

step :: Int -> Int -> Int
step a b = a + b
{-# NOINLINE step #-}

chain :: Int -> Int -> Maybe Int
chain 0 total = Just total
chain n total = chain (n - 1) (step total n)

keep :: a -> IO ()
keep value = evaluate value >>= void . newStablePtr

build :: String -> Int -> IO ()
build "mixed" n = keep (scatteredMap order (n `div` 10))
build "accounts" n = keep (scatteredMap account (n `div` 20))
build "pinned" n = keep (Just $! forced [Bytes.pack (show (i `div` 2)) | i <- [1 .. n `div` 4]])
build "list" n = keep (forced [1000 .. 1000 + n `div` 2])
build "thunks" n = keep (chain n 0)
build "array" n = keep (listArray (1, n) (forced [1000 .. 999 + n]) :: Array Int Int)
build "threads" n = do
  gate <- newEmptyMVar
  keep gate
  replicateM_ n (forkIO (takeMVar gate) >> yield)
build "varied" n = varied n
build shape _ = fail ("no such shape: " ++ shape)

longestGap :: Double -> Double -> IO Double
longestGap !longest before = do
  done <- hReady stdin
  now <- getMonotonicTime
  let longest' = max longest (now - before)
  if done then longest' <$ getLine else longestGap longest' now

answer :: String -> IO ()
answer "watch" = putStrLn "watching" >> getMonotonicTime >>= longestGap 0 >>= print
answer _ = do
  before <- getMonotonicTime
  performMajorGC
  after <- getMonotonicTime
  print (after - before)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [shape, closures] <- getArgs
  build shape (read closures)
  performMajorGC
  putStrLn "ready"
  let serve = isEOF >>= \done -> unless done (getLine >>= answer >> serve)
  serve
